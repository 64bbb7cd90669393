#!/usr/bin/env bash
# Builds PaxPay for other systems, and runs what can be emulated against this machine's validators. Run it
# with ./x platform-check [NAME…]. docs/platforms.md says what each check shows.
set -euo pipefail
source scripts/setup.sh
source scripts/python.sh
source scripts/platform-check/toolchain.sh

checkout=$PWD bin=${CARGO_TARGET_DIR:-$PWD/target}/release
work=$(mktemp -d)
network=$work/net/network.toml
export PAXPAY_PASSPHRASE='a passphrase with an é' PAXPAY_TIMEOUT=300 PATH=$bin:$PATH
unset PAXPAY_PROXY PAXPAY_KEYS_DIR
stop() {
  [[ -z ${validators:-} ]] || { kill "$validators" && wait "$validators"; } || true
  rm -rf "$work"
}
trap stop EXIT

expect() {
  local wanted=$1 found
  shift
  found=$("$@")
  [[ $found == *"$wanted"* ]] || fail "expected $wanted from \`${*: -2}\`, and got: $found"
}

start_network() {
  [[ -z ${validators:-} ]] || return 0
  have jq || install_debian_package jq "jq, which reads the commands' JSON"
  paxpay network init "$work/net" --insecure-dev-keys --circuits mint,register,standard --base-port $((20000 + RANDOM % 9000)) >/dev/null
  paxpay network up "$work/net" >"$work/up" &
  validators=$!
  until [[ -s $work/up ]]; do kill -0 "$validators" && sleep 0.2; done
}

attest() { paxpay --json regulator --network "$network" --key "$work/net/regulator.key" attest "$1" --identity "$2" --out "$work/$2.attestation" >/dev/null; }
mint() { paxpay issuer --network "$network" --key "$work/net/issuer.key" mint "$1" 100.00 --reference "$2" >/dev/null; }
new_shop() { paxpay wallet --dir "$work/$1" create --network "$network" >/dev/null 2>&1; }
shop() { paxpay --json wallet --dir "$work/$1" "${@:2}"; }

# Has another system's build of the command line create a wallet, register it, and pay from a sheet with real
# proofs. The folders of the two systems must then open on each other.
pay_from() {
  local name=$1 folder="Zoë's wallet on $1" address
  shift
  start_network
  new_shop "shop-$name"
  cd "$work"
  "$@" wallet --dir "$folder" create --network net/network.toml >/dev/null
  address=$("$@" wallet --dir "$folder" address | tr -d '\r')
  mint "$address" "$name"
  attest "$address" "$name"
  expect confirmed "$@" --json wallet --dir "$folder" register "$name.attestation"
  printf '\xef\xbb\xbfaddress;amount;memo\r\n%s;12,50;café\r\n' "$(paxpay wallet --dir "shop-$name" address)" >"$folder/à payer.csv"
  expect confirmed "$@" --json wallet --dir "$folder" pay --csv "$folder/à payer.csv"
  expect '"amount":"12.50","memo":"café"' "$@" --json wallet --dir "shop-$name" sync
  expect '"available":"12.50"' shop "shop-$name" balance
  expect '"available":"87.50"' shop "$folder" balance
  cd "$checkout"
}

check_arm64() {
  local target=aarch64-unknown-linux-gnu packages=(--workspace --exclude=paxpay-{node,python,fuzz,benches,examples})
  setup_arm64
  cross_cargo $target build "${packages[@]}" --bins --tests
  pay_from ARM64 qemu-aarch64 "$cross/$target/release/paxpay"
  cross_cargo $target test "${packages[@]}" --lib -- \
    with_stock_arkworks pairing:: wallet:: paying:: restore:: --skip real_proofs --skip busy_wallet
}

check_windows() {
  local target=x86_64-pc-windows-gnu
  setup_windows
  cross_cargo $target build --package paxpay-cli
  pay_from Windows wine "$cross/$target/release/paxpay.exe"
}

# No C compiler for these systems is at hand, so `true` stands in for it, and only the Rust is checked.
check_types() {
  check() { TARGET_CC=true TARGET_AR=true SDKROOT=$rust cross_cargo "$1" check "${@:2}"; }
  check aarch64-apple-darwin --package=paxpay-{cli,python,mobile}
  check aarch64-apple-ios --package paxpay-mobile
  check aarch64-linux-android --package paxpay-mobile
  setup_windows
  cross_cargo x86_64-pc-windows-gnu check --package paxpay-python
  setup_arm64
  BINDGEN_EXTRA_CLANG_ARGS=--sysroot=$QEMU_LD_PREFIX cross_cargo aarch64-unknown-linux-gnu check --package=paxpay-{node,python}
}

check_mobile() {
  local example=bindings/mobile/example bindings=$cross/bindings request address step
  setup_bindgen
  setup_maven
  for language in kotlin swift; do
    uniffi-bindgen generate "$bin/libpaxpay_mobile.so" --language $language --no-format --out-dir "$bindings/$language"
  done
  expect 'func pay(' cat "$bindings/swift/PaxPay.swift"
  mvn -B -q -f $example -Dbindings="$bindings/kotlin" -Doutput="$cross/example" compile
  cc -shared -fPIC -o "$work/kill_at.so" tests/src/kill_at.c -ldl
  phone() { java -Djna.library.path="$bin" -cp "$cross/example/classes:$cross/example/dependency/*" PhoneKt "$work/phone" "$@"; }
  invoice() { shop shop-phone invoice create "$1" --memo "$2" | jq -r .uri; }

  start_network
  new_shop shop-phone
  address=$(phone create "$network")
  mint "$address" phone
  attest "$address" phone
  expect CONFIRMED phone register "$(<"$work/phone.attestation")"
  expect $'Pay 12.50 EUR for "lunch' phone pay "$(invoice 12.50 lunch)" <<<no
  expect 'Balance: 100.00' phone sync
  expect CONFIRMED phone pay "$(invoice 12.50 lunch)" <<<yes

  # The app is killed before ever later changes to its files, until a kill leaves a payment half made.
  request=$(invoice 3.00 tea)
  for ((step = 2; ; step += 3)); do
    ! KILL_AT=$step LD_PRELOAD=$work/kill_at.so phone pay "$request" <<<yes &>/dev/null || fail "no kill fell within the payment"
    [[ $(phone sync) != *'Finished a payment of 3.00: CONFIRMED'* ]] || break
  done
  expect 'Balance: 84.50' phone sync
  shop shop-phone sync >/dev/null
  expect '"available":"15.50"' shop shop-phone balance
}

check_free-threaded() {
  local python=$cache/free-threaded/bin/python package=$work/python/paxpay
  from_conda "$cache/free-threaded" python-freethreading=3.14
  env -u PYO3_NO_PYTHON PYO3_PYTHON="$python" cargo build --release --locked --workspace
  mkdir -p "$package"
  cp bindings/python/paxpay/*.py "$package"
  cp "$bin/libpaxpay_native.so" "$package/_native.so"
  cargo build --release --locked --workspace
  PYTHONPATH=$work/python "$python" -W error scripts/platform-check/threads.py
}

(($#)) || set -- arm64 windows types mobile free-threaded
for name; do
  declare -F "check_$name" >/dev/null || fail "no check is called $name"
  say "Checking $name"
  "check_$name"
  say "Passed: $name"
done
