#!/usr/bin/env bash
# Runs every long check, or the named ones, and prints one line for each. Run it with ./x check-all.
set -uo pipefail
logs=${CARGO_TARGET_DIR:-$PWD/target}/check-all
mkdir -p "$logs"

# The simulation and the fuzzer can run for any time. These sizes show that they work.
checks=(
  doc-check package-check interop-check tor-check committee-check pool-check recovery-check ceremony-check
  'simulate 1 40' 'fuzz 10' 'install-check --quick'
)
failures=0
for check in "${checks[@]}"; do
  read -ra task <<<"$check"
  (($# == 0)) || [[ " $* " == *" ${task[0]} "* ]] || continue
  log=$logs/${task[0]}.log began=$SECONDS outcome=passed
  ./x "${task[@]}" >"$log" 2>&1 </dev/null || outcome="FAILED; see $log"
  [[ $outcome == passed ]] || failures=$((failures + 1))
  printf '%-22s %5d s  %s\n' "$check" $((SECONDS - began)) "$outcome"
  ran=1
done
[[ -n ${ran:-} ]] || { echo "error: no check is called $*" >&2; exit 1; }
((failures == 0))
