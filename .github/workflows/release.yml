# Builds the wheels for a version's tag, tests them, and keeps them as the run's artifacts. It publishes nothing.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  linux-and-windows:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN"
      - run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends gcc-mingw-w64-x86-64-win32
      - run: |
          for target in x86_64-unknown-linux-gnu aarch64-unknown-linux-musl x86_64-pc-windows-gnu; do
            python/build wheels --target "$target" --share target/share
          done
      - run: tests/wheel wheels/*.whl
        env:
          CHROMIUM: google-chrome
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-linux-and-windows
          path: wheels
          if-no-files-found: error
      # The Macs' wheels carry the same firmware and C library. An artifact alone would lose the files' modes.
      - run: tar --create --file share.tar --directory target share
      - uses: actions/upload-artifact@v4
        with:
          name: share
          path: share.tar
          retention-days: 1

  macos:
    needs: linux-and-windows
    runs-on: macos-15
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/download-artifact@v4
        with:
          name: share
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN"
      - run: |
          tar -xf share.tar
          for target in aarch64-apple-darwin x86_64-apple-darwin; do
            python/build wheels --target "$target" --share share
          done
      - run: |
          pip install wheels/*_arm64.whl --requirement python/tests/requirements.txt
          pytest python/tests --ignore python/tests/installed
          attnscope pack --model builtin --store int8 --board pico -o "$RUNNER_TEMP/pico.uf2"
          attnscope bundle "$RUNNER_TEMP/attnscope"
        env:
          CHROMIUM: /Applications/Google Chrome.app/Contents/MacOS/Google Chrome
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-macos
          path: wheels
          if-no-files-found: error
