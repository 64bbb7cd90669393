#!/usr/bin/env bash
# Installs the last commit outside the checkout, as users do, and pays with each thing installed. Run it
# with ./x install-check. The builds share one target folder, and the validator links the cached RocksDB.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
source "$here/../setup.sh"

export CARGO_TARGET_DIR=$1 PAXPAY_PASSPHRASE=install-check PIP_DISABLE_PIP_VERSION_CHECK=1
unset PAXPAY_KEYS_DIR PAXPAY_PROXY PYTHONPATH PYO3_NO_PYTHON
profile=()
case ${2:-} in
  '') ;;
  --quick) profile=(--config "$here/quick.toml") && export MATURIN_PEP517_ARGS="--config '$here/quick.toml'" ;;
  *) fail "usage: ./x install-check [--quick]" ;;
esac
# A clone at a fixed path, so that cargo can reuse its builds of an unchanged commit.
clone=$CARGO_TARGET_DIR/source
rm -rf "$clone"
git clone -q "$here/../.." "$clone"
home=$(mktemp -d)
trap 'kill ${validators:-} 2>/dev/null || true; wait; rm -rf "$home"' EXIT
cd "$home"

step() { say "[$SECONDS s] $*"; }
bare() { env CXX=false PROTOC=false LIBCLANG_PATH="$home/none" "$@"; }

expect_bob_has() {
  [[ $(paxpay wallet --dir bob sync --json) == *"\"available\":\"$1\""* ]] || fail "Bob does not have $1"
}

# Runs the README's example, and pays Bob 10.00, with nothing but this environment on the PATH.
pay_from_python() {
  sed -n '/^```python$/,/^```$/{/^```/!p}' "$clone/README.md" >example.py
  grep -q 'paxpay.Devnet()' example.py || fail "the README has no Python example"
  PATH=$home/$1/bin python example.py
  PATH=$home/$1/bin python "$here/pay.py" alone/network.toml net/issuer.key "$bob"
}

step "cargo install gives the command line and the validator"
cargo install "${profile[@]}" --locked --root installed --git "file://$clone" paxpay-cli paxpay-node
PATH=$home/installed/bin:$PATH
paxpay network init net --plain --insecure-dev-keys --base-port $((10000 + RANDOM % 20000)) >/dev/null
paxpay network up net >/dev/null &
validators=$!
mkdir alone
cp net/network.toml alone/
for name in alice bob; do paxpay wallet --dir $name create --network net/network.toml >/dev/null; done
bob=$(paxpay wallet --dir bob address)
paxpay issuer --network net/network.toml --key net/issuer.key \
  mint "$(paxpay wallet --dir alice address)" 200.00 --reference opening >/dev/null
paxpay wallet --dir alice pay "$bob" 100.00 >/dev/null
expect_bob_has 100.00

step "pip installs from git"
requirement=git+file://$clone@$(git -C "$clone" rev-parse HEAD)
python3 -m venv from-git
bare from-git/bin/pip install -q --cache-dir pip-cache "$requirement"
pay_from_python from-git
expect_bob_has 110.00

step "The wheel, which pip has kept from that build, installs with no compiler"
bare from-git/bin/pip wheel -q --cache-dir pip-cache --wheel-dir wheels "$requirement"
python3 -m venv from-wheel
PATH=$home/from-wheel/bin pip install -q --no-index wheels/paxpay-*-abi3-manylinux*.whl
pay_from_python from-wheel
expect_bob_has 120.00

step "A new crate with a fresh lockfile embeds a bare wallet beside axum"
mkdir -p embedder/src
cp "$here/embedder.rs" embedder/src/main.rs
cat >embedder/Cargo.toml <<MANIFEST
[package]
name = "embedder"
edition = "2024"

[dependencies]
axum = "0.8"
paxpay-sdk = { git = "file://$clone", default-features = false }
tokio = { version = "1", features = ["macros", "rt-multi-thread"] }

[profile.release]
overflow-checks = true
MANIFEST
bare cargo run "${profile[@]}" --release --manifest-path embedder/Cargo.toml -- alice "$bob"
# The shared target folder could hold what such a crate had built earlier.
! grep -E '^name = "(clang-sys|cmake|librocksdb-sys)"' embedder/Cargo.lock || fail "the SDK needs libclang or C++"
expect_bob_has 121.00

step "Everything installed, and paid"
