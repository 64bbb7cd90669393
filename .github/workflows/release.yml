# Builds the archives and the wheels for each system, and keeps them as the run's artifacts.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  # The archive for Linux has the validator too.
  linux:
    strategy:
      matrix:
        runner: [ubuntu-22.04, ubuntu-22.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: ./x package
      - uses: actions/upload-artifact@v4
        with:
          name: archive-${{ matrix.runner }}
          path: target/package/*.tar.gz
          if-no-files-found: error

  desktop:
    strategy:
      matrix:
        include:
          - { runner: macos-15, system: macos-arm64, program: paxpay }
          - { runner: macos-15-intel, system: macos-x86_64, program: paxpay }
          - { runner: windows-2025, system: windows-x86_64, program: paxpay.exe }
    runs-on: ${{ matrix.runner }}
    env:
      PROGRAM: target/release/${{ matrix.program }}
      SYSTEM: ${{ matrix.system }}
    steps:
      - uses: actions/checkout@v4
      - run: cargo build --release --locked --package paxpay-cli
      - name: Make and check a real proof
        run: '"$PROGRAM" bench prove --runs 1'
      - name: Pack
        run: |
          name="paxpay-$("$PROGRAM" --version | cut -d' ' -f2)-$SYSTEM"
          mkdir "$name"
          cp -r "$PROGRAM" LICENSE-* docs "$name"
          tar -czf "$name.tar.gz" "$name"
      - uses: actions/upload-artifact@v4
        with:
          name: archive-${{ matrix.system }}
          path: paxpay-*.tar.gz
          if-no-files-found: error

  # One wheel serves every Python from 3.11 that has a GIL. A free-threaded Python needs its own.
  wheels:
    strategy:
      matrix:
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel, windows-2025]
        python: ["3.11", "3.14t"]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install 'maturin[zig]==1.17.0'
      - if: runner.os == 'Linux'
        run: maturin build --release --interpreter python --out dist --zig --compatibility manylinux2014
      - if: runner.os != 'Linux'
        run: maturin build --release --interpreter python --out dist
      - name: Pay with the wheel
        run: |
          python -m pip install --no-index --find-links dist paxpay
          python examples/python/quickstart.py
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.runner }}-${{ matrix.python }}
          path: dist/*.whl
          if-no-files-found: error
