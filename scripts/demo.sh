#!/usr/bin/env bash
# A narrated payment through four validator processes, with real proofs. Run it with ./x demo.
set -euo pipefail

home=$(mktemp -d)
validators=()
stop() {
  kill "${validators[@]}" 2>/dev/null || true
  wait
  rm -rf "$home"
}
trap stop EXIT
cd "$home"
export PAXPAY_PASSPHRASE=demo
unset PAXPAY_PROXY

step() { printf '\n== %s\n' "$*"; }
show() { printf '$ paxpay %s\n' "$*" | sed -E 's/(pax1.{8})[a-z0-9]+/\1…/g'; }
indent() { sed -E 's/([0-9a-f]{12})[0-9a-f]{52}/\1…/g; s/(pax1.{8})[a-z0-9]+/\1…/g; s/^/  /'; }
run() { show "$@" && paxpay "$@" | indent; }
regulator() { run regulator --network net/network.toml --key net/regulator.key "$@"; }

# Runs a command that must fail, with the given words in its answer.
refused() {
  local expected=$1 answer
  shift
  show "$@"
  if answer=$(paxpay "$@" 2>&1) || [[ $answer != *"$expected"* ]]; then
    printf 'The demo expected "%s", but got:\n%s\n' "$expected" "$answer" >&2
    exit 1
  fi
  indent <<<"$answer"
}

expect_balance() {
  run wallet --dir "$1" sync
  [[ $(paxpay wallet --dir "$1" balance --json) == *"\"available\":\"$2\""* ]] || { echo "The demo expected $1 to have $2" >&2; exit 1; }
}

start_validator() {
  paxpay-validator run --config "net/validator-$1/validator.toml" 2>>"validator-$1.log" &
  validators[$1]=$!
}

kill_validator() {
  kill -KILL "${validators[$1]}"
  wait "${validators[$1]}" 2>/dev/null || true
  unset "validators[$1]"
}

wait_for_all() {
  for _ in $(seq 300); do
    [[ $(paxpay network status --network net/network.toml --json || true) == *'"spare":1'* ]] && return
    sleep 0.1
  done
  cat validator-*.log >&2
  exit 1
}

step "Found a regulated network of four validators. Its keys are public test keys, made once and cached."
run network init net --insecure-dev-keys --circuits mint,register,standard --base-port $((10000 + RANDOM % 20000))
for number in 1 2 3 4; do start_validator $number; done
wait_for_all
run network status --network net/network.toml

step "Alice and Bob make wallets. The regulator checks who they are, and admits them."
for name in alice bob mallory; do paxpay wallet --dir $name create --network net/network.toml >/dev/null; done
alice=$(paxpay wallet --dir alice address)
bob=$(paxpay wallet --dir bob address)
mallory=$(paxpay wallet --dir mallory address)
for name in alice bob; do
  regulator attest "${!name}" --identity "passport-of-$name" --out $name.attestation
  run wallet --dir $name register $name.attestation
done

step "The regulator sets a limit, and sanctions Mallory. The issuer mints for Alice."
regulator limits --per-transfer 50.00
regulator sanctions add "$mallory"
run issuer --network net/network.toml --key net/issuer.key mint "$alice" 100.00 --reference deposit-1
expect_balance alice 100.00
cp -r alice alice-copy

step "Alice pays Bob, who is offline. The validators learn neither of them, nor the amount."
run wallet --dir alice pay "$bob" 30.00 --memo "concert tickets"

step "A payment over the limit, and one to a sanctioned address, are refused. No proof exists for either."
refused "per-transfer limit" wallet --dir alice pay "$bob" 50.01
refused "sanctioned" wallet --dir alice pay "$mallory" 1.00

step "Validator 4 is killed. Bob comes online, finds his coin in the logs, and spends it on."
kill_validator 4
expect_balance bob 30.00
run wallet --dir bob pay "$alice" 12.50 --memo "my share of dinner"

step "Validator 4 restarts on its store. An old copy of Alice's wallet tries to spend her first coin again."
start_validator 4
wait_for_all
paxpay-double-spend alice-copy net/network.toml | indent

step "No money was made or lost."
expect_balance alice 82.50
expect_balance bob 17.50
run issuer --network net/network.toml --key net/issuer.key supply
printf '\nDone in %s seconds.\n' $SECONDS
