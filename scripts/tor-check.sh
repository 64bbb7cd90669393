#!/usr/bin/env bash
# Pays, syncs and follows through a private Tor network, and times each against a direct connection. Run it
# with ./x tor-check. All of it happens in a network namespace of its own, where the system's Tor is ours.
set -euo pipefail

host=192.0.2.1
if [[ -z ${PAXPAY_IN_NAMESPACE:-} ]]; then
  PAXPAY_IN_NAMESPACE=1 exec unshare --map-root-user --net "$0" "$@"
fi
ip link set lo up
ip address add $host dev lo

delay_ms=${1:-50} rounds=5 scripts=$(dirname "$(realpath "$0")")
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
export PAXPAY_PASSPHRASE=check XDG_CACHE_HOME=$root/cache
unset PAXPAY_PROXY PAXPAY_TIMEOUT PAXPAY_KEYS_DIR

start() {
  "$@" &>>processes.log &
  running+=($!)
}

within() {
  local deadline=$((SECONDS + $1))
  shift
  until "$@" &>/dev/null; do
    ((SECONDS < deadline)) || { echo "Gave up waiting for: $*" >&2; exit 1; }
    sleep 0.2
  done
}

# Each relay is an authority and an exit too. It advertises a port whose bytes reach it after the delay.
start_tor() {
  local relay routes=()
  touch empty.torrc
  printf '%s\n' 'TestingTorNetwork 1' 'AssumeReachable 1' 'ShutdownWaitLength 0' 'PathsNeededToBuildCircuits 0.25' >common.torrc
  for relay in 1 2 3 4; do
    mkdir -p -m 700 tor-$relay tor-$relay/keys
    (cd tor-$relay/keys && tor-gencert --create-identity-key --passphrase-fd 0 -a 127.0.0.1:700$relay <<<'' &>/dev/null)
    tor --quiet -f empty.torrc --defaults-torrc empty.torrc --list-fingerprint --DataDirectory tor-$relay --ORPort 1 >/dev/null
    echo "DirAuthority relay$relay orport=500$relay no-v2" \
      "v3ident=$(sed -n 's/^fingerprint //p' tor-$relay/keys/authority_certificate)" \
      "127.0.0.1:700$relay $(cut -d ' ' -f 2 tor-$relay/fingerprint)" >>common.torrc
    routes+=("500$relay:600$relay")
  done
  start python3 "$scripts/delay.py" "$delay_ms" "${routes[@]}"
  for relay in 1 2 3 4; do
    start tor -f common.torrc --defaults-torrc empty.torrc --DataDirectory tor-$relay --Nickname relay$relay \
      --Address 127.0.0.1 --ORPort "500$relay NoListen IPv4Only" --ORPort "127.0.0.1:600$relay NoAdvertise" \
      --DirPort 700$relay --SocksPort 0 --AuthoritativeDirectory 1 --V3AuthoritativeDirectory 1 \
      --ExitRelay 1 --ExitPolicy "accept *:*" --ServerDNSDetectHijacking 0 --ServerDNSTestAddresses '' \
      --TestingDirAuthVoteExit '*' --TestingDirAuthVoteGuard '*' --TestingV3AuthInitialVotingInterval 20 \
      --TestingV3AuthInitialVoteDelay 4 --TestingV3AuthInitialDistDelay 4 \
      --V3AuthVotingInterval 20 --V3AuthVoteDelay 4 --V3AuthDistDelay 4
  done
  start tor -f common.torrc --defaults-torrc empty.torrc --DataDirectory tor-client --SocksPort 9050 --Log 'notice file client.log'
  tor_client=$!
}

expect() {
  local words=$1 answer
  shift
  answer=$(paxpay --json "$@")
  [[ $answer == *"$words"* ]] || { echo "Expected $words, but got $answer" >&2; exit 1; }
}

# Runs a command, and adds its milliseconds to a file.
timed() {
  local file=$1 began=${EPOCHREALTIME/./}
  shift
  "$@"
  echo $(((${EPOCHREALTIME/./} - began) / 1000)) >>"$file"
}

# A wallet that is given no choice takes Tor.
measure() {
  local way=$1 round invoice follower
  shift
  paxpay wallet --dir "$way-payer" create --network net/network.toml "$@" >/dev/null
  paxpay wallet --dir "$way-shop" create --network net/network.toml "$@" >/dev/null
  expect confirmed issuer --network net/network.toml --key net/issuer.key \
    mint "$(paxpay wallet --dir "$way-payer" address)" 100.00 --reference "$way"
  for ((round = 0; round < rounds; round++)); do
    timed "$way-sync" expect "\"available\":\"$((100 - round)).00\"" wallet --dir "$way-payer" sync
    invoice=$(paxpay --json wallet --dir "$way-shop" invoice create 1.00)
    expect '"state":"paid"' wallet --dir "$way-shop" invoice wait "$(jq -r .id <<<"$invoice")" --for 2m &
    follower=$!
    timed "$way-pay" expect '"status":"confirmed"' wallet --dir "$way-payer" pay "$(jq -r .uri <<<"$invoice")"
    timed "$way-follow" wait $follower
  done
}

start_tor
paxpay network init net --plain --endpoints $host:7401,$host:7402,$host:7403,$host:7404 >/dev/null
for validator in 1 2 3 4; do start paxpay-validator run --config net/validator-$validator/validator.toml; done
within 60 paxpay network status --network net/network.toml
within 300 grep -q 'Bootstrapped 100%' client.log

measure direct --proxy none
measure tor

echo "Milliseconds: the median and the range of $rounds rounds. Each of Tor's three hops adds $delay_ms each way."
spread() { sort -n "$1" | awk '{ ms[NR] = $1 } END { printf "%d (%d to %d)", ms[(NR + 1) / 2], ms[1], ms[NR] }'; }
printf '%-8s %24s %24s\n' '' direct 'through Tor'
for step in pay sync follow; do printf '%-8s %24s %24s\n' $step "$(spread direct-$step)" "$(spread tor-$step)"; done

# Without Tor the same wallet must fail, which shows that it took no other way.
kill "$tor_client"
wait "$tor_client" || true
if paxpay wallet --dir tor-payer sync &>/dev/null; then
  echo "The wallet synced without Tor." >&2
  exit 1
fi
