#!/usr/bin/env bash
# Lints the pool's contract, and checks that it compiles to the code that ships. ./x lint runs this.
set -euo pipefail
forge fmt --check
forge lint --deny warnings contracts/src contracts/test
forge build --quiet
if ! forge inspect Pool bytecode | cmp --quiet - crates/contract/src/pool-1.hex; then
  echo "error: contracts/src/Pool.sol does not compile to crates/contract/src/pool-1.hex, whose hash networks pin" >&2
  exit 1
fi
