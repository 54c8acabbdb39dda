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
      - uses: mamba-org/setup-micromamba@v2
      - run: python build/tasks.py lint
      - run: python build/tasks.py workflows

  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, macos-15, windows-2025]
        python: ["3.12"]
        include:
          - { runner: ubuntu-24.04-arm, python: "3.11" }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # a test runs the released version
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python build/tasks.py test
      - run: python build/tasks.py binary
      - run: python build/tasks.py verify
      - run: python build/tasks.py release pack
      - run: python build/tasks.py release finish
      - uses: ./.github/actions/install
        with:
          release: ${{ github.workspace }}/dist/release
      - run: python build/tasks.py release installed
