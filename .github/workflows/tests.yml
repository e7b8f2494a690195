name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: tests-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    runs-on: ubuntu-latest
    # Debian, because Ubuntu's chromium package is only a pointer to a snap.
    container:
      image: python:3.14-bookworm
      options: --init --shm-size 1g --hostname localhost
    timeout-minutes: 60
    env:
      # PyTorch's CPU build, which spares several gigabytes of CUDA libraries.
      PIP_FIND_LINKS: https://download.pytorch.org/whl/cpu/torch/
    steps:
      - uses: actions/checkout@v7
      - run: git config --global --add safe.directory '*'
      - uses: actions/cache@v6
        with:
          path: |
            ~/.cache/pip
            ~/.cache/huggingface/hub
          key: downloads-${{ hashFiles('requirements-dev.txt') }}
      - run: bash .ci/run
