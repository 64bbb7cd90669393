#!/usr/bin/env bash
# PaxPay's task runner. `./x help` lists the tasks.
set -euo pipefail
cd "$(dirname "$0")"
source scripts/setup.sh

bin=${CARGO_TARGET_DIR:-$PWD/target}/release

build() {
  cargo build --release --locked --workspace
}

task=${1:-help}
shift || true
case $task in
  setup) setup ;;
  build) setup; build ;;
  cargo) setup; cargo "$@" ;;
  demo) setup; build; PATH=$bin:$PATH scripts/demo.sh ;;
  test)
    setup; build
    if [[ ${1:-} == --fast ]]; then
      shift
      set -- --skip real_proofs "$@"
    fi
    cargo test --release --locked --workspace -- "$@"
    ;;
  lint)
    setup
    cargo fmt --all --check
    cargo clippy --release --locked --workspace --all-targets -- -D warnings
    ;;
  bench) setup; build; PATH=$bin:$PATH scripts/compare.sh "$@" ;;
  *)
    cat <<'USAGE'
./x demo           a narrated payment through four validator processes
./x test [--fast]  every test; --fast leaves out those that make real proofs
./x lint           formatters and linters
./x bench          PaxPay against the gnark baseline, on one core (needs Go)
./x build          the binaries, into target/release
./x cargo ARGS     cargo, linking the cached RocksDB
./x setup          only install what the build needs
USAGE
    [[ $task == help ]]
    ;;
esac
