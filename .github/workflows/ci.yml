name: CI
on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile default
      - name: Let the real clients run in a network namespace
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
      - name: Put tg on the PATH, for the action
        run: echo "$PWD/target/debug" >>"$GITHUB_PATH"
      - uses: ./
        with:
          working-directory: examples/project
          strict: "true"

  # The test suite assumes Linux, so these are built and tried as a user would try them.
  smoke:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: macos-15, program: tg }
          - { runner: windows-2025, program: tg.exe }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 40
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile default
      - run: cargo clippy --workspace --locked -- -D warnings
      - run: cargo build --locked
      - run: tests/install/smoke target/debug/${{ matrix.program }}
