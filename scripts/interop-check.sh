#!/usr/bin/env bash
# Reads a validator's status, policy and log with grpcurl, and with a Python client that is generated
# from the .proto file alone. Run it with ./x interop-check; it needs grpcurl or micromamba.
set -euo pipefail
scripts=$(cd "$(dirname "$0")" && pwd)
source "$scripts/setup.sh"
home=$(mktemp -d)
trap 'kill ${validator:-} 2>/dev/null; wait; rm -rf "$home"' EXIT
cd "$home"

if ! have grpcurl; then
  [[ -x $cache/grpcurl/bin/grpcurl ]] || micromamba create -q -y -p "$cache/grpcurl" -c conda-forge grpcurl >&2
  PATH=$cache/grpcurl/bin:$PATH
fi
python3 -m venv venv
venv/bin/pip install -q --disable-pip-version-check grpcio-tools
venv/bin/python -m grpc_tools.protoc -I "$scripts/../crates/rpc/proto" --python_out . --grpc_python_out . paxpay/v1/validator.proto

endpoint=localhost:$((10000 + RANDOM % 20000))
paxpay network init net --insecure-dev-keys --validators 1 --tls --endpoints "$endpoint" >/dev/null
paxpay-validator run --config net/validator-1/validator.toml 2>validator.log &
validator=$!
PAXPAY_PASSPHRASE=interop paxpay wallet --dir wallet create --network net/network.toml >/dev/null
address=$(PAXPAY_PASSPHRASE=interop paxpay wallet --dir wallet address)
paxpay issuer --network net/network.toml --key net/issuer.key mint "$address" 12.34 --reference interop >/dev/null
paxpay regulator --network net/network.toml --key net/regulator.key sanctions add "$address" >/dev/null
sed '/END CERTIFICATE/q' net/validator-1/tls.pem >certificate.pem

expect() {
  [[ $(grpcurl -cacert certificate.pem "$endpoint" "$1") == *"$2"* ]] || fail "$1 does not show $2"
}
expect list paxpay.v1.Validator
expect grpc.health.v1.Health/Check '"SERVING"'
expect paxpay.v1.Validator/GetStatus '"logLength": "1"'
expect paxpay.v1.Validator/GetPolicy '"sanctioned": true'
expect paxpay.v1.Validator/ReadLog '"amount": "1234"'

PYTHONPATH=. venv/bin/python "$scripts/interop_client.py" "$endpoint"
echo "grpcurl and the generated Python client both read the status, the policy and the log."
