"""Reads the validator at the given endpoint, through modules generated from the .proto file alone."""

import sys
from importlib import import_module
from pathlib import Path

grpc, messages, services = map(
    import_module, ["grpc", "paxpay.v1.validator_pb2", "paxpay.v1.validator_pb2_grpc"]
)

trusted = grpc.ssl_channel_credentials(Path("certificate.pem").read_bytes())
validator = services.ValidatorStub(grpc.secure_channel(sys.argv[1], trusted))
assert validator.GetStatus(messages.GetStatusRequest()).log_length == 1
assert validator.GetPolicy(messages.GetPolicyRequest()).entries[0].sanctioned
assert validator.ReadLog(messages.ReadLogRequest()).entries[0].submission.request.mint.amount == 1234
