name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  CCACHE_MAXSIZE: 300M
  CMAKE_CXX_COMPILER_LAUNCHER: ccache

jobs:
  # With array-api, these are the stages of `scripts/test --all`.
  test:
    name: ${{ matrix.name }}
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: linters, run: scripts/lint }
          - { name: cpp, run: scripts/test-cpp }
          - { name: python, run: scripts/test --all -n auto --dist worksteal }
          - { name: sanitizers, run: scripts/sanitize }
          - { name: lowest-versions, run: scripts/test-oldest }
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/cache
        with:
          name: ${{ matrix.name }}
      - run: ${{ matrix.run }}

  array-api:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          repository: data-apis/array-api-tests
          ref: 55fcc60179efa2680ddd6cd926ddf17b83530e2b
          submodules: true
          path: array-api-tests
      - uses: ./.github/actions/cache
        with:
          name: array-api
      - run: scripts/test-array-api array-api-tests

  free-threaded:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.14t"
      - uses: ./.github/actions/cache
        with:
          name: free-threaded
      - run: scripts/setup --system
      - run: python -m pip install . pytest
      - run: python -m pytest tests/python/faults tests/python/runtime/test_concurrency.py
      - run: python scripts/soak.py --seconds 120

  aarch64:
    runs-on: ubuntu-24.04
    container: debian:bookworm
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/cache
        with:
          name: aarch64
      - run: scripts/test-aarch64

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
