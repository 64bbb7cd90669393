#!/usr/bin/env bash
# Runs the commands of docs/tutorial.md, on other ports, and finds each line that it shows in what they print.
set -euo pipefail
source scripts/setup.sh
tutorial=$PWD/docs/tutorial.md
home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
cd "$home"
unset PAXPAY_PROXY

blocks() { sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`\`\`/!p}" "$tutorial"; }

port=$((10000 + RANDOM % 20000))
{
  echo 'trap "kill \$(jobs -p) 2>/dev/null || true" EXIT'
  blocks sh | sed "s/network init net/& --base-port $port/"
} >commands.sh
bash -euo pipefail commands.sh >printed 2>&1 || fail "the tutorial stopped: $(cat printed)"

# An ellipsis stands for what is cut, and ids differ from run to run.
blocks text | sed -E "s/[0-9a-f]{8}…/…/; s/:7401/:$port/; s/…/\n/g" | while read -r shown; do
  grep -qF -- "$shown" printed || fail "the tutorial shows \"$shown\", and its commands print: $(cat printed)"
done
say "The tutorial's commands print what it shows"
