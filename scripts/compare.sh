#!/usr/bin/env bash
# PaxPay against the gnark baseline, on one core and in one run. Run it with ./x bench.
# It fails if a speed-up is below its floor. The baseline's first run spends about 15 minutes on keys.
set -euo pipefail
baseline=$(dirname "$0")/../benches/gnark-baseline/run
failed=0

# The first number after a key, which in the baseline's output is the wall time.
figure() { tr -d ' \n' <<<"$2" | sed -nE "s/.*\"$1\":(\{\"wall\":)?([0-9.]+).*/\2/p"; }

row() {
  awk -v name="$1" -v theirs="$2" -v ours="$3" -v floor="$4" 'BEGIN {
    printf "%-28s %12.2f %12.2f %8.2fx %6.1fx\n", name, theirs, ours, theirs / ours, floor
    exit theirs / ours < floor
  }' || failed=1
}

theirs() { taskset -c 0 "$baseline" bench -threads 1 -runs 3 -variant "$1"; }
ours() { taskset -c 0 paxpay --json bench "$@"; }

# Our keys are made on all cores, before anything is timed.
paxpay bench prove --runs 1 >/dev/null
paxpay bench prove --runs 1 --plain >/dev/null

printf '%-28s %12s %12s %9s %7s\n' '' 'gnark, ms' 'PaxPay, ms' speed-up floor
regulated=$(theirs regulated)
row 'validator, per transfer' "$(figure validator_ms "$regulated")" "$(figure cpu_ms_per_transfer "$(ours validator)")" 4
row 'one verification' "$(figure verify_ms "$regulated")" "$(figure verify_ms "$(ours verify)")" 1.5
row 'regulated proof' "$(figure prove_ms "$regulated")" "$(figure prove_ms "$(ours prove)")" 4
row 'plain proof' "$(figure prove_ms "$(theirs plain)")" "$(figure prove_ms "$(ours prove --plain)")" 2.5

# Turn by turn, so that whatever else the host does falls on both.
ratios=$(for _ in $(seq 15); do
  for threads in 1 2; do figure prove_ms "$(paxpay --json bench prove --runs 1 --threads $threads)" && echo; done | xargs
done | awk '{ print $1 / $2 }' | sort -n | xargs)
awk '{ printf "Two threads prove %.2f times as fast as one (quartiles %.2f and %.2f; floor 1.8).\n", $8, $4, $12; exit $8 < 1.8 }' \
  <<<"$ratios" || failed=1
exit $failed
