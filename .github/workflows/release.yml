# A tag such as v1.2.3 makes a draft release that holds every package. It publishes to no registry.
name: Release
on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"
  # Where the installers download from, and what `tg version --check` asks.
  TG_RELEASE_SOURCE: ${{ github.server_url }}/${{ github.repository }}
  # The version is that of dist-workspace.toml.
  DIST_INSTALLER: https://github.com/axodotdev/cargo-dist/releases/download/v0.33.0/cargo-dist-installer.sh

defaults:
  run:
    shell: bash

jobs:
  ci:
    uses: ./.github/workflows/ci.yml

  install:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # cargo cannot install from a shallow clone
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: curl -fsSL "$DIST_INSTALLER" | sh
      - run: tests/install/run
      - run: tests/install/packages

  native:
    strategy:
      fail-fast: false
      # Each is built on its own kind of machine, since tg links statically only there.
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: curl -fsSL "$DIST_INSTALLER" | sh
      - run: pipx install "$(grep maturin tests/install/requirements.txt)"
      - run: packaging/build native
      - name: Check that the tag is the version, and that tg does its job
        run: |
          folder=target/$(rustc --print host-tuple)/dist
          diff <("$folder/tg" --version) <(echo "tg ${GITHUB_REF_NAME#v}")
          tests/install/smoke "$folder/tg"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/distrib/*.*
          if-no-files-found: error

  draft:
    needs: [ci, install, native]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: curl -fsSL "$DIST_INSTALLER" | sh
      - uses: actions/download-artifact@v4
        with:
          path: target/distrib
          merge-multiple: true
      - run: packaging/build shared
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes target/distrib/{token?guard*.*,SHA256SUMS}
        env:
          GH_TOKEN: ${{ github.token }}
