name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: scripts/test

  free-threaded:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.14t"
      - run: scripts/setup --system
      - run: python -m pip install . pytest
      - run: python -m pytest tests/python/faults tests/python/runtime/test_concurrency.py
      - run: python scripts/soak.py --seconds 120

  wheels:
    runs-on: ubuntu-24.04
    strategy:
      matrix:
        python: ["3.11", "3.12", "3.13", "3.14"]
    # The wheel needs the C library that it was built against, or a newer one.
    container: python:${{ matrix.python }}-bookworm
    steps:
      - uses: actions/checkout@v4
      - run: scripts/wheel
      - uses: actions/upload-artifact@v4
        with:
          name: python-${{ matrix.python }}
          path: dist/
