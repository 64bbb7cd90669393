#!/usr/bin/env bash
# Fails if anything that was released is broken. Then compares the public API with its snapshots, or with
# --write replaces them. Run it with ./x api.
set -euo pipefail
source scripts/setup.sh
source scripts/python.sh
source scripts/released.sh

target=${CARGO_TARGET_DIR:-$PWD/target}
bin=$target/release
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/now" "$work/then"

# The usage line and the flags of a command and of all beneath it, without their descriptions.
flags() {
  local help subcommand
  help=$("$@" -h)
  sed -nE 's/^Usage: //p; s/^ +((-., )?--[a-z0-9-]+( <[^>]+>(\.\.\.)?)?).*/    \1/p' <<<"$help"
  for subcommand in $(sed -nE '/^Commands:/,/^$/s/^  ([a-z-]+).*/\1/p' <<<"$help"); do
    [[ $subcommand == help ]] || flags "$@" "$subcommand"
  done
}

# Has the cargo command $1, whose target folder is $2, write rustdoc's JSON into the folder $3. The public
# items are what we list. cargo-semver-checks needs the private ones too, to see a struct gain one.
document() {
  local doc=("$1" doc --quiet --release --locked --workspace --lib --no-deps)
  export RUSTDOC=$PWD/scripts/rustdoc-json.sh
  mkdir -p "$3/public" "$3/whole"
  RUSTDOCFLAGS='--document-private-items --document-hidden-items --cap-lints allow' "${doc[@]}"
  cp "$2"/doc/paxpay_*.json "$3/whole"
  "${doc[@]}"
  cp "$2"/doc/paxpay_*.json "$3/public"
}

# Lists the libraries of the source folder $1, from the JSON in $2, into $3.
list_libraries() {
  local library crate
  for library in "$1"/crates/*/src/lib.rs; do
    crate=$(basename "${library%/src/lib.rs}")
    paxpay-api list "$2/public/paxpay_$crate.json" >"$3/$crate.txt"
  done
}

# Copies into the library $1 what it re-exports from the other libraries that are named.
inline() {
  local folder
  for folder in "$work"/json/{public,whole}; do
    paxpay-api inline "$folder" "$@" >"$work/inlined.json"
    mv "$work/inlined.json" "$folder/$1.json"
  done
}

# The list $1, with one name for each thing that has had two.
as_released() {
  sed -f <(sed -E '/^#/d; s|(.*) (.*)|s/\1/\2/g|' api/renamed.txt) "$1"
}

document cargo "$target" "$work/json"
inline paxpay_sdk paxpay_client paxpay_founding
inline paxpay_testkit paxpay_localnet paxpay_bench
list_libraries . "$work/json" "$work/now"
flags paxpay >"$work/now/paxpay-flags.txt"
flags paxpay-validator >"$work/now/paxpay-validator-flags.txt"
sed -E 's| *//.*||; /^$/d' crates/rpc/proto/paxpay/v1/*.proto >"$work/now/grpc.txt"
sed -E 's| *//.*||; /^$/d' crates/rpc/proto/paxpay/v2/*.proto >"$work/now/grpc-v2.txt"
sed -E 's| *//.*||; /^$/d' crates/rpc/proto/paxpay/helper/v1/*.proto >"$work/now/grpc-helper.txt"
checkout_python bindings/python/tests/test_api.py >"$work/python.txt"

released_json=$released/json-$(rustc --version | cut -d' ' -f2)
if [[ ! -e $released_json/complete ]]; then
  say "Documenting the released commit ${released_commit:0:7}, once"
  # Nothing built here is run, so its C libraries need no optimising.
  CARGO_PROFILE_RELEASE_OPT_LEVEL=0 document released_cargo "$released/target" "$released_json"
  touch "$released_json/complete"
fi
export_released "$released/source"
list_libraries "$released/source" "$released_json" "$work/then"

broken=0
for list in "$work"/then/*.txt; do
  crate=$(basename "$list" .txt)
  paxpay-api keeps rust <(as_released "$list") <(as_released "$work/now/$crate.txt") || broken=1
  cargo semver-checks --release-type minor --baseline-rustdoc "$released_json/whole/paxpay_$crate.json" \
    --current-rustdoc "$work/json/whole/paxpay_$crate.json" &>"$work/semver" || { cat "$work/semver"; broken=1; }
done
for program in paxpay paxpay-validator; do
  paxpay-api keeps flags {"$released/source/api/snapshots","$work/now"}/$program-flags.txt || broken=1
done
paxpay-api keeps python "$released/source/bindings/python/api.txt" "$work/python.txt" || broken=1
diff -u {"$released/source/api/snapshots","$work/now"}/grpc.txt || broken=1
((broken == 0)) || fail "this breaks what ${released_commit:0:7} released; add beside it instead"

if [[ ${1:-} == --write ]]; then
  rm -rf api/snapshots
  cp -r "$work/now" api/snapshots
  cp "$work/python.txt" bindings/python/api.txt
elif ! diff -ru api/snapshots "$work/now"; then
  fail "the public API has changed, and breaks nothing; record that with ./x api --write"
fi
say "Nothing that ${released_commit:0:7} released is broken"
