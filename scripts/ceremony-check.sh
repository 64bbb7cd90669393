#!/usr/bin/env bash
# Founds a regulated network with no dealer, and makes a payment on it. Run it with ./x ceremony-check.
# Every party has its own folder and its own copy of the exchange. Each long step is timed.
set -euo pipefail

root=$(mktemp -d)
running=()
stop() {
  local status=$?
  kill "${running[@]}" 2>/dev/null || true
  wait
  if ((status == 0)); then rm -rf "$root"; else echo "The check failed. Its files are in $root" >&2; fi
}
trap stop EXIT
cd "$root"
export PAXPAY_PASSPHRASE=check PAXPAY_TIMEOUT=120 XDG_CACHE_HOME=$root/cache
unset PAXPAY_PROXY PAXPAY_KEYS_DIR

validators=(ash birch cedar dogwood)
parties=("${validators[@]}" treasury authority)
row='%-32s %8s %8s %8s\n'

# Hard links stand in for copies: PaxPay replaces a file, and never writes into one.
send_exchange() {
  for other in "${parties[@]}"; do
    [[ $other == "$1" ]] || cp -Rlf "$1/exchange" "$other/"
  done
}

act() {
  local party=$1
  shift
  env time -f '%e %U %S %M' -a -o times paxpay "$@" --dir "$party/home" --exchange "$party/exchange" >answer
  tail -n 1 times | awk -v row="$row" -v label="$party: $1 $2" '{ printf row, label, int($1 + .5), int($2 + $3 + .5), int($4 / 1024) }'
  send_exchange "$party"
}

expect() {
  local words=$1 answer
  shift
  answer=$(paxpay --json "$@")
  [[ $answer == *"$words"* ]] || { echo "Expected $words, but got $answer" >&2; exit 1; }
}

port=$((10000 + RANDOM % 20000))
cards=()
for party in "${parties[@]}"; do
  case $party in
    treasury) role=(issuer) ;;
    authority) role=(regulator) ;;
    *) role=(validator --tls --endpoint "127.0.0.1:$((port++))") ;;
  esac
  paxpay keygen "${role[@]}" --dir "$party/home" --name "$party" >/dev/null
  cards+=("$party/home/$party.card")
done
fingerprint=$(paxpay roster new --exchange ash/exchange "${cards[@]}" | sed -n 's/^Fingerprint: //p')
send_exchange ash

printf "$row" step 'wall s' 'CPU s' 'peak MiB'
for party in "${parties[@]}"; do act "$party" roster accept "$fingerprint" >/dev/null; done
for round in deal confirm sign; do
  for party in "${validators[@]}"; do act "$party" dkg $round; done
done
act ash ceremony new --circuits mint,register,standard
for phase in 1 2; do
  echo "phase $phase"
  act ash ceremony contribute
  act birch ceremony contribute
  act birch ceremony finalize --phase $phase
done
for party in "${parties[@]}" ash birch cedar; do act "$party" network assemble; done
cp treasury/home/network.toml .
act treasury ceremony verify --network network.toml
awk -v row="$row" '{ wall += $1; cpu += $2 + $3; if ($4 > peak) peak = $4 }
  END { printf row, "all steps", int(wall), int(cpu), int(peak / 1024) }' times
cat answer
echo "The exchange holds $(du -sm ash/exchange | cut -f 1) MiB."

for party in "${validators[@]}"; do
  paxpay-validator run --config "$party"/home/validator-?/validator.toml 2>"$party/log" &
  running+=($!)
done
for _ in $(seq 300); do
  [[ $(paxpay network status --network network.toml --json || true) == *'"spare":1'* ]] && break
  sleep 0.2
done
expect '"kind":"ceremony"' network status --network network.toml

# The wallets fetch the ceremony's proving keys from the validators.
for name in alice bob; do
  paxpay wallet --dir $name create --network network.toml >/dev/null
  paxpay regulator --network authority/home/network.toml --key authority/home/regulator.key \
    attest "$(paxpay wallet --dir $name address)" --identity "passport-of-$name" --out $name.attestation >/dev/null
  expect '"status":"confirmed"' wallet --dir $name register $name.attestation
done
issuer=(issuer --network treasury/home/network.toml --key treasury/home/issuer.key)
expect '"status":"confirmed"' "${issuer[@]}" mint "$(paxpay wallet --dir alice address)" 100.00 --reference deposit-1
expect '"available":"100.00"' wallet --dir alice sync
expect '"status":"confirmed"' wallet --dir alice pay "$(paxpay wallet --dir bob address)" 30.00
expect '"available":"70.00"' wallet --dir alice sync
expect '"available":"30.00"' wallet --dir bob sync
expect '"supply":"100.00"' "${issuer[@]}" supply
echo "Alice paid Bob 30.00 on the new network. Done in $SECONDS seconds."
