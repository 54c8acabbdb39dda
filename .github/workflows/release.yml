name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch: # a trial, which builds and checks every file and publishes nothing

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yml

  # AlmaLinux 8 has glibc 2.28, the oldest on which the runner's own Node starts.
  linux:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    container: almalinux:8
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - run: dnf install -y python3.12 # in place of setup-python, which has no build for this system
      - run: python3.12 build/tasks.py binary
      - run: python3.12 build/tasks.py release pack --glibc 2.28
      - uses: actions/upload-artifact@v4
        with:
          name: binary-${{ matrix.runner }}
          path: dist/release/

  linux-verified:
    needs: linux
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: actions/download-artifact@v5
        with:
          name: binary-${{ matrix.runner }}
          path: dist/release/
      - run: python build/tasks.py release unpack
      - run: python build/tasks.py verify

  others:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, macos-15-intel, windows-2025, windows-11-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: python build/tasks.py binary
      - run: python build/tasks.py verify
      - run: python build/tasks.py release pack
      - uses: actions/upload-artifact@v4
        with:
          name: binary-${{ matrix.runner }}
          path: dist/release/

  assemble:
    needs: [test, linux-verified, others]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: actions/download-artifact@v5
        with:
          pattern: binary-*
          path: dist/release/
          merge-multiple: true
      - run: python build/tasks.py release finish
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: dist/release/

  packages:
    needs: assemble
    strategy:
      matrix:
        os: [macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: actions/download-artifact@v5
        with:
          name: release
          path: dist/release/
      - run: python build/tasks.py packages dist/release

  publish:
    if: github.event_name == 'push'
    needs: packages
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
      id-token: write
      attestations: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: actions/download-artifact@v5
        with:
          name: release
          path: dist/release/
      - uses: actions/attest-build-provenance@v3
        if: ${{ !github.event.repository.private }} # GitHub attests there only on its Enterprise plan
        with:
          subject-checksums: dist/release/SHA256SUMS
      - run: python build/tasks.py release publish
        env:
          GH_TOKEN: ${{ github.token }}
