#!/usr/bin/env bash
# Compares the public API with api/snapshots, or with --write replaces them. Run it with ./x api.
set -euo pipefail
target=${CARGO_TARGET_DIR:-$PWD/target}
now=$(mktemp -d)
trap 'rm -rf "$now"' EXIT

# The usage line and the flags of a command and of all beneath it, without their descriptions.
flags() {
  local help subcommand
  help=$("$@" -h)
  sed -nE 's/^Usage: //p; s/^ +((-., )?--[a-z0-9-]+( <[^>]+>(\.\.\.)?)?).*/    \1/p' <<<"$help"
  for subcommand in $(sed -nE '/^Commands:/,/^$/s/^  ([a-z-]+).*/\1/p' <<<"$help"); do
    [[ $subcommand == help ]] || flags "$@" "$subcommand"
  done
}

RUSTDOC=$PWD/scripts/rustdoc-json.sh cargo doc --quiet --release --locked --workspace --lib --no-deps
for library in crates/*/src/lib.rs; do
  crate=$(cut -d/ -f2 <<<"$library")
  paxpay-list-api "$target/doc/paxpay_$crate.json" >"$now/$crate.txt"
done
flags paxpay >"$now/paxpay-flags.txt"
flags paxpay-validator >"$now/paxpay-validator-flags.txt"
sed -E 's| *//.*||; /^$/d' crates/rpc/proto/paxpay/v1/*.proto >"$now/grpc.txt"

if [[ ${1:-} == --write ]]; then
  rm -rf api/snapshots
  cp -r "$now" api/snapshots
elif ! diff -ru api/snapshots "$now"; then
  echo 'The public API has changed. If it only grew, record that with ./x api --write.' >&2
  exit 1
fi
