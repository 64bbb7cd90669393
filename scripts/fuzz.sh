#!/usr/bin/env bash
# Runs fuzz targets from the fixtures on, each for some seconds and within 1 GB. Run it with ./x fuzz.
set -euo pipefail
seconds=${1:-300}
targets=("${@:2}")
((${#targets[@]})) || read -ra targets <<<"$(basename -s .rs fuzz/targets/*.rs | xargs)"
work=${CARGO_TARGET_DIR:-$PWD/target}/fuzz
fixtures=tests/fixtures/v1

# An armored file's object, without the network's tag and the checksum. basenc objects to missing padding.
payload() {
  { cut -d: -f2 "$1" | basenc -d --base64url 2>/dev/null || true; } | tail -c +5 | head -c -4
}

# Copies files into the folder $1 under their whole paths, since the sets of fixtures reuse names.
gather() {
  local file
  for file in "${@:2}"; do cp "$file" "$1/${file//\//-}"; done
}

seed() {
  local file pick=0
  case $1 in
    wire) gather "$2" tests/fixtures/*/exchanged/*.pb ;;
    typed) gather "$2" $fixtures/exchanged/{address,phrase,statement}.txt tests/fixtures/*/exchanged/*request.txt ;;
    sheets) cp $fixtures/exchanged/{payout.csv,sanctions.json,address.txt} tests/fixtures/sheets/*.csv "$2" ;;
    workbooks)
      for file in tests/fixtures/sheets/book.*; do
        cp "$file" "$2"
        python3 -m zipfile -e "$file" "$2/unpacked"
      done
      mv "$2"/unpacked/{content,xl/{worksheets/sheet1,styles,sharedStrings,workbook}}.xml "$2"
      rm -r "$2/unpacked"
      ;;
    network)
      gather "$2" tests/fixtures/*/net/network.toml tests/fixtures/succession/after-1/exchange/network.toml \
        tests/fixtures/pool/founding/{ash/ash.card,exchange/roster.toml} \
        $fixtures/{net/validator-1/tls.pem,exchanged/*.toml,founding/ash/{ash.card,roster.toml}}
      ;;
    binary) gather "$2" $fixtures/{exchanged/*.bin,points/*} tests/fixtures/{*/store.backup,proving/*} ;;
    founding)
      for file in dkg/ash.{deal,confirmation,test-signature} ceremony/000.step{,}; do
        # The body lies between the author and the signature.
        { printf "\\$pick"; payload $fixtures/founding/exchange/$file | tail -c +9 | head -c -64; } >"$2/$pick.body"
        pick=$((pick + 1))
      done
      ;;
    pool)
      gather "$2" tests/fixtures/pool/{net/network.toml,founding/change/plan.toml,exchanged/*.pb}
      grep -oE '0x[0-9a-f]+' tests/fixtures/pool/exchanged/chain.json | split -l 1 - "$2/hex-"
      echo whsec_MDEyMzQ1Njc4OWFiY2RlZmdoaWprbG1ub3BxcnN0dXY= >"$2/secret"
      printf '{"eth_getBlockByNumber":{"hash":"0x%064d","number":"0x1","timestamp":"0x1"},"eth_call":"0x%0192d"}' 1 1 >"$2/node"
      ;;
    shop) split -l 1 fuzz/shop-calls.txt "$2/call-" ;;
    armored)
      grep -rlE '^paxpay-[a-z-]+-1:' tests/fixtures | while read -r file; do
        gather "$2" "$file"
        payload "$file" >"$2/${file//\//-}.payload"
      done
      ;;
  esac
}

# Only the field kernels are unsafe, and no parser reaches them with a pointer, so no sanitizer is needed.
# The dev profile optimises every crate, whereas the release profile leaves the targets themselves unoptimised.
options=(--dev --sanitizer none --features libfuzzer --codegen-units 16 --target-dir "$work")
for target in "${targets[@]}"; do
  corpus=$work/corpus/$target
  mkdir -p "$corpus"
  seed "$target" "$corpus"
  cargo fuzz run "${options[@]}" "$target" "$corpus" -- \
    -max_total_time="$seconds" -rss_limit_mb=1024 -timeout=30 -print_final_stats=1 -verbosity=0 -print_funcs=0
done
