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
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.14", tensorflow: "2.22" }
          - { python: "3.13", tensorflow: "2.20" } # Colab's pair
    env:
      UV_PYTHON: ${{ matrix.python }}
      TENSORFLOW: ${{ matrix.tensorflow }}
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - uses: actions/setup-node@v4
        with: { node-version: 26 }
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
