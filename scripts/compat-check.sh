#!/usr/bin/env bash
# Pays between the released binaries and today's, and compiles the released tests, examples and benchmarks
# against today's crates. Run it with ./x compat-check.
set -euo pipefail
source scripts/setup.sh
source scripts/released.sh

checkout=$PWD
old=$released/target/release
new=${CARGO_TARGET_DIR:-$PWD/target}/release
step() { say "[$SECONDS s] $*"; }

step "Building the released commit ${released_commit:0:7}"
released_cargo build --release --locked --workspace

home=$(mktemp -d)
validators=()
stop_validators() {
  ((${#validators[@]} == 0)) || kill "${validators[@]}" 2>/dev/null || true
  wait
  validators=()
}
trap 'stop_validators; rm -rf "$home"' EXIT
cd "$home"
export PAXPAY_PASSPHRASE=compat-check PAXPAY_TIMEOUT=60
unset PAXPAY_PROXY

# Runs one validator from each of the given folders of binaries, on the stores that the last ones left.
committee() {
  local number=0 binaries
  stop_validators
  for binaries; do
    number=$((number + 1))
    "$binaries/paxpay-validator" run --config "net/validator-$number/validator.toml" 2>>validators.log &
    validators+=($!)
  done
  for _ in $(seq 300); do
    [[ $("$new/paxpay" network status --network net/network.toml --json || true) == *'"spare":1'* ]] && return
    sleep 0.2
  done
  cat validators.log >&2
  fail "the committee did not come up"
}

wallet() { "$1/paxpay" wallet --dir "$2" "${@:3}"; }
regulator() { "$1/paxpay" regulator --network net/network.toml --key "${key:-net/regulator.key}" "${@:2}" >/dev/null; }
mint() { "$1/paxpay" issuer --network net/network.toml --key net/issuer.key mint "${@:2}" >/dev/null; }

expect() {
  [[ $(wallet "$1" "$2" sync --json) == *"\"available\":\"$3\""* ]] || fail "$2 does not have $3"
}

# Olive stays with the released wallet and Nina with today's. Olive pays 10.00, and Nina 1.00 back.
pay_both_ways() {
  wallet "$old" olive pay "$nina" 10.00 >/dev/null
  wallet "$new" nina pay "$olive" 1.00 >/dev/null
  expect "$old" olive "$1"
  expect "$new" nina "$2"
}

step "Both wallets on released validators, in a network that the released command founds"
"$old/paxpay" network init net --insecure-dev-keys --base-port $((10000 + RANDOM % 20000)) >/dev/null
committee "$old" "$old" "$old" "$old"
wallet "$old" olive create --network net/network.toml >/dev/null
wallet "$new" nina create --network net/network.toml >/dev/null
olive=$(wallet "$old" olive address)
nina=$(wallet "$new" nina address)
regulator "$old" attest "$olive" --identity olive --out olive.attestation
regulator "$old" limits --per-transfer 40.00
# Today's command upgrades the register, so the released one keeps a copy for later.
mkdir -m 700 released
cp -p net/regulator.key* released/
regulator "$new" attest "$nina" --identity nina --out nina.attestation
regulator "$new" limits --per-transfer 50.00
wallet "$old" olive register olive.attestation >/dev/null
wallet "$new" nina register nina.attestation >/dev/null
mint "$old" "$olive" 100.00 --reference opening
pay_both_ways 91.00 9.00

step "Both wallets on a committee of both, where every quorum needs each kind"
committee "$old" "$old" "$new" "$new"
regulator "$new" limits --per-transfer 60.00
pay_both_ways 82.00 18.00

step "Both wallets on today's validators"
committee "$new" "$new" "$new" "$new"
key=released/regulator.key regulator "$old" limits --per-transfer 70.00
mint "$new" "$olive" 100.00 --reference opening
pay_both_ways 73.00 27.00

step "Today's command carries on with the released wallet's folder, and with its payout"
printf 'Name;Address;Amount (EUR);Memo;Note\r\nNina;%s;2,00;M\xe4rz;x\r\n' "$nina" >payout.csv
wallet "$old" olive pay --csv payout.csv --key march >/dev/null
wallet "$new" olive pay --csv payout.csv --key march >/dev/null
sed -i 's/2,00/2,50/' payout.csv
! wallet "$new" olive pay --csv payout.csv --key march 2>/dev/null || fail "an edited row was paid again"
wallet "$new" olive pay "$nina" 1.00 >/dev/null
expect "$new" olive 70.00
expect "$new" nina 30.00
stop_validators

step "The released tests, examples and benchmarks compile against today's crates"
# The released workspace, with today's crates in place of its own.
users=$released/users
rm -rf "$users"
mkdir -p "$users"
git -C "$checkout" archive "$released_commit" | tar -x -C "$users" --exclude=crates
sed -i -E "s|path = \"crates/|path = \"$checkout/crates/|; s|^members = .*|members = [\"benches\", \"examples\", \"tests\"]|" \
  "$users/Cargo.toml"
cp "$checkout/Cargo.lock" "$users/"
ln -s "$checkout/crates" "$users/crates"
(cd "$users" && CARGO_TARGET_DIR=$released/users-target cargo check --release --workspace --all-targets)

step "The released commit and this one work together"
