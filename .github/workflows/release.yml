# A tag such as v1.2.3 makes a draft release, with an archive for each system and their checksums.
name: Release
on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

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
      - run: tests/install/run

  build:
    strategy:
      fail-fast: false
      # Each is built on its own kind of machine, since tg links statically only there.
      matrix:
        include:
          - { runner: ubuntu-24.04, program: tg }
          - { runner: ubuntu-24.04-arm, program: tg }
          - { runner: macos-15, program: tg }
          - { runner: macos-15-intel, program: tg }
          - { runner: windows-2025, program: tg.exe }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      TG: target/release/${{ matrix.program }}
      # What `tg version --check` asks.
      TG_RELEASE_SOURCE: ${{ github.server_url }}/${{ github.repository }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo build --release --locked
      - name: Check that the tag is the version
        run: diff <("$TG" --version) <(echo "tg ${GITHUB_REF_NAME#v}")
      - run: tests/install/smoke "$TG"
      - run: .ci/archive "$TG" dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist
          if-no-files-found: error

  publish:
    needs: [ci, install, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum token-guard-* >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes token-guard-* SHA256SUMS
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
