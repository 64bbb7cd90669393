#!/usr/bin/env bash
# Unpacks the archive $1 elsewhere, hides the build's cache, and follows the runbook: a payment, a lost store,
# a recovery, and another payment. Also checks the systemd units, the alert rules and the crates' packages. Run
# it with ./x package-check.
set -euo pipefail
source scripts/setup.sh

home=$(mktemp -d -p /var/tmp)
validators=()
trap 'kill "${validators[@]}" 2>/dev/null || true; wait; rm -rf "$home"' EXIT

say "cargo accepts every crate, with its readme and its licences"
crates=$(for folder in crates/*; do echo "paxpay-${folder#crates/}"; done)
cargo package --quiet --locked --allow-dirty --no-verify --target-dir "$home/crates" $(printf -- '-p %s ' $crates)
for crate in $crates; do
  packed=$(tar -tf "$home/crates/package/$crate"-[0-9]*.crate | grep -cE '^[^/]+/(README.md|LICENSE-MIT|LICENSE-APACHE)$')
  ((packed == 3)) || fail "$crate lacks its readme or a licence"
done

say "The alert rules fire for each fault, and stay silent through a change of committee"
promtool test rules scripts/alerts-test.yml >/dev/null

chmod 755 "$home"
mkdir "$home/opt" "$home/bin"
tar -C "$home/opt" --strip-components=1 -xzf "$1"
ln -s "$home"/opt/bin/* "$home/bin/"
cd "$home"
export PATH=$home/bin:$PATH PAXPAY_PASSPHRASE=package-check
unset PAXPAY_PROXY LD_LIBRARY_PATH

say "promtool accepts the alert rules"
promtool check rules opt/share/alerts.yml >/dev/null

# The units, with this folder in the place of the system's.
mkdir units
for unit in opt/share/*.service; do
  sed "s|/usr/local/bin|$home/bin|; s|/var/lib/paxpay|$home/state|" "$unit" >"units/${unit##*/}"
done
grep -q -- "--config $home/state/validator/validator.toml$" units/paxpay-validator.service ||
  fail "the plain unit no longer finds an installed validator"
if have systemd-analyze; then
  say "systemd accepts the units"
  systemd-analyze verify units/paxpay-validator.service units/paxpay-validator@one.service
fi

# Runs a command that cannot see the folder from which the build loads RocksDB.
hide='mount -t tmpfs none "$0" && exec "$@"'
if unshare --mount true 2>/dev/null; then
  without_cache=(unshare --mount sh -c "$hide" "$ROCKSDB_LIB_DIR")
elif unshare --mount --map-root-user true 2>/dev/null; then
  without_cache=(unshare --mount --map-root-user sh -c "$hide" "$ROCKSDB_LIB_DIR")
else
  say "This machine allows no private mounts, so the cache stays visible. That it is unused is still checked."
  without_cache=()
fi

paxpay network init net --plain --validators 2 --insecure-dev-keys --base-port $((10000 + RANDOM % 20000)) >/dev/null
cp net/issuer.key issuer.key
for name in 1 2; do
  mkdir -p state/$name
  cp -r net/network.toml net/keys state/$name/
  mv net/validator-$name state/$name/validator
done
if ((EUID == 0)); then
  chown -R nobody state
  as_service=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups)
else
  say "Only root can run the validators as another user, so a recovery by root is not tried."
  as_service=()
fi

# Runs the command of the unit paxpay-validator@$1.
start() {
  local command
  read -ra command < <(sed -n "s/%i/$1/g; s/^ExecStart=//p" units/paxpay-validator@.service)
  "${without_cache[@]}" "${as_service[@]}" "${command[@]}" 2>>log &
  validators[$1]=$!
}

wait_until_healthy() {
  for _ in $(seq 100); do
    paxpay network status --network net/network.toml &>/dev/null && return
    sleep 0.2
  done
  cat log >&2
  fail "the validators did not come up"
}

say "Two validators from the archive, started as the template unit does, take a payment"
start 1
start 2
wait_until_healthy
! grep -F "$ROCKSDB_LIB_DIR" "/proc/${validators[1]}/maps" || fail "the validator loads from the build's cache"
for name in alice bob; do paxpay wallet --dir $name create --network net/network.toml >/dev/null; done
paxpay issuer --network net/network.toml --key issuer.key mint "$(paxpay wallet --dir alice address)" 10 --reference r >/dev/null
bob=$(paxpay wallet --dir bob address)
paxpay wallet --dir alice pay "$bob" 3 >/dev/null

say "One loses its store, is recovered, and takes another"
kill "${validators[1]}"
wait "${validators[1]}"
rm -r state/1/validator/store
"${without_cache[@]}" paxpay-validator recover --config state/1/validator/validator.toml >/dev/null
start 1
wait_until_healthy
paxpay wallet --dir alice pay "$bob" 4 >/dev/null
[[ $(paxpay wallet --dir bob sync --json) == *'"available":"7.00"'* ]] || fail "Bob does not have 7.00"
say "The archive works"
