# This workflow has not run yet.
name: test

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash  # stops at the first failing line, on Windows too

jobs:
  everything:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm  # .ci/run installs Debian's compilers and emulators
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run

  systems:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {os: ubuntu-latest, python: "3.11", resolution: lowest-direct}
          - {os: ubuntu-latest, python: "3.13", resolution: highest}
          - {os: windows-latest, python: "3.13", resolution: highest}
          - {os: macos-latest, python: "3.13", resolution: highest}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: pip install uv
      - run: uv pip install --system --resolution ${{ matrix.resolution }} ".[onnx,tflite]"
      - run: .github/examples.sh
      - run: uv pip install --system openpyxl pytest
      - run: pytest tests/test_replacing_files.py tests/test_released_files.py tests/test_reading.py tests/test_reading_lines.py tests/test_reading_cells.py tests/test_reading_files.py
