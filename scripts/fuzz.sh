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

seed() {
  local file pick=0
  case $1 in
    wire) cp $fixtures/exchanged/*.pb "$2" ;;
    typed) cp $fixtures/exchanged/{address,request,phrase,statement}.txt "$2" ;;
    sheets) cp $fixtures/exchanged/{payout.csv,sanctions.json,address.txt} tests/fixtures/sheets/*.csv "$2" ;;
    workbooks)
      for file in tests/fixtures/sheets/book.*; do
        cp "$file" "$2"
        python3 -m zipfile -e "$file" "$2/unpacked"
      done
      mv "$2"/unpacked/{content,xl/{worksheets/sheet1,styles,sharedStrings,workbook}}.xml "$2"
      rm -r "$2/unpacked"
      ;;
    network) cp $fixtures/net/{network.toml,validator-1/tls.pem} $fixtures/exchanged/*.toml $fixtures/founding/ash/{ash.card,roster.toml} "$2" ;;
    binary) cp $fixtures/exchanged/*.bin $fixtures/points/* $fixtures/store.backup "$2" ;;
    founding)
      for file in dkg/ash.{deal,confirmation,test-signature} ceremony/000.step{,}; do
        # The body lies between the author and the signature.
        { printf "\\$pick"; payload $fixtures/founding/exchange/$file | tail -c +9 | head -c -64; } >"$2/$pick.body"
        pick=$((pick + 1))
      done
      ;;
    armored)
      grep -rlE '^paxpay-[a-z-]+-1:' $fixtures | while read -r file; do
        cp "$file" "$2"
        payload "$file" >"$2/${file##*/}.payload"
      done
      ;;
  esac
}

# Only the field kernels are unsafe, and no parser reaches them with a pointer, so no sanitizer is needed.
options=(--sanitizer none --features libfuzzer --codegen-units 16 --target-dir "$work")
for target in "${targets[@]}"; do
  corpus=$work/corpus/$target
  mkdir -p "$corpus"
  seed "$target" "$corpus"
  cargo fuzz run "${options[@]}" "$target" "$corpus" -- \
    -max_total_time="$seconds" -rss_limit_mb=1024 -timeout=30 -print_final_stats=1 -verbosity=0 -print_funcs=0
done
