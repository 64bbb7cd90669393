#!/usr/bin/env bash
# Reads a validator's status, policy and log with grpcurl, and with a Python client that is generated
# from the .proto files alone. Both must also see a refusal's code and details. Run it with
# ./x interop-check; it needs grpcurl or micromamba.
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
venv/bin/pip install -q --disable-pip-version-check grpcio-tools grpcio-status
venv/bin/python -m grpc_tools.protoc -I "$scripts/../crates/rpc/proto" --python_out . --grpc_python_out . \
  paxpay/v2/validator.proto

endpoint=localhost:$((10000 + RANDOM % 20000))
paxpay network init net --insecure-dev-keys --circuits mint,register,standard --validators 1 --tls --endpoints "$endpoint" >/dev/null
paxpay-validator run --config net/validator-1/validator.toml 2>validator.log &
validator=$!
PAXPAY_PASSPHRASE=interop paxpay wallet --dir wallet create --network net/network.toml >/dev/null
address=$(PAXPAY_PASSPHRASE=interop paxpay wallet --dir wallet address)
paxpay issuer --network net/network.toml --key net/issuer.key mint "$address" 12.34 --reference interop >/dev/null
paxpay regulator --network net/network.toml --key net/regulator.key attest "$address" --identity one --out attestation >/dev/null
registration=$(PAXPAY_PASSPHRASE=interop paxpay wallet --dir wallet register attestation --json |
  python3 -c 'import json, sys; print(json.load(sys.stdin)["id"])')
paxpay regulator --network net/network.toml --key net/regulator.key sanctions add "$address" >/dev/null
sed '/END CERTIFICATE/q' net/validator-1/tls.pem >certificate.pem

expect() {
  [[ $(grpcurl -cacert certificate.pem "$endpoint" "$1") == *"$2"* ]] || fail "$1 does not show $2"
}
expect grpc.health.v1.Health/Check '"SERVING"'
service=paxpay.v2.Validator
expect list $service
expect $service/GetStatus '"logLength": "2"'
expect $service/GetPolicy 'Sanctioned": true'
expect $service/ReadLog '"amount": "1234"'

# The Python client also writes rival.json: another registration with the locks of the one in the log.
PYTHONPATH=. venv/bin/python "$scripts/interop_client.py" "$endpoint" "$registration"
refusal=$(grpcurl -cacert certificate.pem -d @ "$endpoint" paxpay.v2.Validator/Submit <rival.json 2>&1) &&
  fail "a request that should be refused was accepted"
for expected in 'Code: AlreadyExists' google.rpc.ErrorInfo '"reason": "LOCKED"' "\"holder\": \"$registration\""; do
  [[ $refusal == *"$expected"* ]] || fail "grpcurl's refusal does not show $expected: $refusal"
done
echo "grpcurl and the generated Python client both read the status, the policy and the log, and see a refusal's details."
