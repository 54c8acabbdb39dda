name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  lint:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # a test runs the released version
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python build/tasks.py lint
      - run: python build/tasks.py workflows

  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # a test runs the released version
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: python build/tasks.py test
      - run: python build/tasks.py binary
      - run: python build/tasks.py verify
      - uses: actions/upload-artifact@v4
        with:
          name: conformance-${{ matrix.runner }}
          path: dist/conformance/
          if-no-files-found: error
      - run: python build/tasks.py release pack
      - run: python build/tasks.py release finish
      - uses: ./.github/actions/install
        with:
          release: ${{ github.workspace }}/dist/release
      - run: python build/tasks.py release installed

  oldest-python:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # a test runs the released version
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python build/tasks.py test

  agree:
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: actions/download-artifact@v5
        with:
          pattern: conformance-*
          path: dist/conformance/
          merge-multiple: true
      - run: python build/tasks.py agree
