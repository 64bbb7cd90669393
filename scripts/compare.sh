#!/usr/bin/env bash
# PaxPay against the gnark baseline, orchard and zakura-orchard, on one core. Run it with ./x bench [ROUNDS].
# Each round runs every side once, so that whatever else the host does falls on all of them. It fails if
# the median of a speed-up is below its floor. The first run spends about ten minutes on builds and keys.
set -euo pipefail
cd "$(dirname "$0")/.."
rounds=${1:-5}
[[ $rounds =~ ^[1-9][0-9]?$ ]] || { echo "error: the rounds must be a number from 1 to 99" >&2; exit 2; }
peers=${CARGO_TARGET_DIR:-$PWD/target}/peers
figures=$(mktemp -d)
trap 'rm -rf "$figures"' EXIT
failed=0

# Keeps the first number after each of the keys in $2, as this round's figure of the side $1. In the
# baseline's output that number is the wall time.
keep() {
  local side=$1 keys=$2 output key
  shift 2
  output=$("$@" | tr -d ' \n')
  for key in $keys; do
    sed -nE "s/.*\"$key\":(\{\"wall\":)?([0-9.]+).*/\2\n/p" <<<"$output" | grep . >>"$figures/$side.$key"
  done
}

# The median of some numbers, and then the least and the most.
spread() { sort -g | awk '{ all[NR] = $1 } END { print (all[int((NR + 1) / 2)] + all[int(NR / 2) + 1]) / 2, all[1], all[NR] }'; }

# One line of the table: a name, their figure, ours, and perhaps a floor.
row() {
  local theirs=$figures/$2 ours=$figures/$3
  echo "$(spread <"$theirs") $(spread <"$ours") $(paste "$theirs" "$ours" | awk '{ print $1 / $2 }' | spread)" |
    awk -v name="$1" -v floor="${4:-}" '{
      printf "%-40s", name
      for (i = 1; i < 9; i += 3) printf " %26s", sprintf($i < 100 ? "%.2f (%.2f to %.2f)" : "%.0f (%.0f to %.0f)", $i, $(i + 1), $(i + 2))
      printf " %6s\n", floor
      exit $7 < floor + 0
    }' || failed=1
}

one_core=(taskset -c 0)
open_wallet=(cargo bench --quiet --locked --workspace --bench scale -- open)

# PaxPay is held to AVX2, which most processors have.
export PAXPAY_NO_AVX512=1

# The newest zakura-orchard needs Rust 1.97, so any installed toolchain that is as new builds it.
zakura=2.2.0 build_peers=(cargo)
for toolchain in $(rustup toolchain list | cut -d ' ' -f 1); do
  if (($(rustc "+$toolchain" --version | cut -d . -f 2) >= 97)); then
    zakura=5.0.0 build_peers=(cargo "+$toolchain")
  fi
done

# Everything is built, and our keys are made on all cores, before anything is timed.
"${build_peers[@]}" build --quiet --release --locked --manifest-path benches/peers/Cargo.toml \
  --features "zakura-${zakura%%.*}" --target-dir "$peers"
paxpay bench prove --runs 1 --plain >/dev/null
"${open_wallet[@]}" >/dev/null

for round in $(seq "$rounds"); do
  echo "Round $round of $rounds" >&2
  keep gnark 'prove_ms verify_ms validator_ms' "${one_core[@]}" benches/gnark-baseline/run bench -threads 1 -runs 1
  keep ours prove_ms "${one_core[@]}" paxpay --json bench prove
  keep ours verify_ms "${one_core[@]}" paxpay --json bench verify
  keep ours cpu_ms_per_transfer "${one_core[@]}" paxpay --json bench validator
  keep bad cpu_ms_per_transfer "${one_core[@]}" paxpay --json bench validator --bad 10
  keep tables prove_ms "${one_core[@]}" paxpay --json bench prove --tables
  keep best prove_ms env -u PAXPAY_NO_AVX512 "${one_core[@]}" paxpay --json bench prove
  keep best cpu_ms_per_transfer env -u PAXPAY_NO_AVX512 "${one_core[@]}" paxpay --json bench validator
  keep two-threads prove_ms paxpay --json bench prove --threads 2
  keep gnark-plain prove_ms "${one_core[@]}" benches/gnark-baseline/run bench -threads 1 -runs 1 -variant plain
  keep plain prove_ms "${one_core[@]}" paxpay --json bench prove --plain
  keep ours 'pay_ms prepared_ms shown_ms' "${one_core[@]}" "${open_wallet[@]}"
  for peer in orchard zakura; do
    keep $peer 'prove_ms verify_ms' "${one_core[@]}" "$peers/release/paxpay-peers" $peer
  done
done

echo "zakura is zakura-orchard $zakura."
printf '%-40s %26s %26s %26s %6s\n' 'median (least to most)' 'theirs, ms' 'PaxPay, ms' speed-up floor
row 'gnark: validator, per transfer' gnark.validator_ms ours.cpu_ms_per_transfer 5
row 'gnark: the same, any AVX-512 allowed' gnark.validator_ms best.cpu_ms_per_transfer 5
row 'PaxPay with 10% bad proofs, against none' bad.cpu_ms_per_transfer ours.cpu_ms_per_transfer
row 'gnark: one verification' gnark.verify_ms ours.verify_ms 1.2
row 'gnark: regulated proof' gnark.prove_ms ours.prove_ms 6
row 'gnark: the same, with tables' gnark.prove_ms tables.prove_ms 7
row 'gnark: the same, any AVX-512 allowed' gnark.prove_ms best.prove_ms 6
row 'gnark: plain proof' gnark-plain.prove_ms plain.prove_ms 4
for peer in orchard zakura; do
  row "$peer: proof" $peer.prove_ms ours.prove_ms
  row "$peer: one verification" $peer.verify_ms ours.verify_ms
done
row 'zakura: proof, against pay to confirmed' zakura.prove_ms ours.pay_ms
row 'zakura: the same, prepared while idle' zakura.prove_ms ours.prepared_ms
row 'zakura: yes to confirmed, proof left out' zakura.prove_ms ours.shown_ms
row 'PaxPay on one thread, against two' ours.prove_ms two-threads.prove_ms 1.3
exit $failed
