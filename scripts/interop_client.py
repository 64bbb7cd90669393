"""Calls the validator at the given endpoint, through modules generated from the .proto files alone.

The second argument is the id of the registration that follows a mint in its log.
"""

import sys
from importlib import import_module
from pathlib import Path
from typing import Any

grpc = import_module("grpc")
rpc_status = import_module("grpc_status.rpc_status")
error_details = import_module("google.rpc.error_details_pb2")
json_format = import_module("google.protobuf.json_format")

endpoint, holder = sys.argv[1:]
channel = grpc.secure_channel(endpoint, grpc.ssl_channel_credentials(Path("certificate.pem").read_bytes()))
messages = import_module("paxpay.v2.validator_pb2")
validator = import_module("paxpay.v2.validator_pb2_grpc").ValidatorStub(channel)


def refusal(call: Any, request: Any) -> tuple[str, str, dict[str, str]]:
    """The code, the reason and the metadata with which a call is refused."""
    try:
        call(request)
    except grpc.RpcError as error:
        # This also checks that the code and the message in the details are the call's own.
        [detail] = rpc_status.from_call(error).details
        info = error_details.ErrorInfo()
        assert detail.Unpack(info)
        assert info.domain == "paxpay"
        return error.code().name, info.reason, dict(info.metadata)
    raise AssertionError("the call was not refused")


assert validator.GetStatus(messages.GetStatusRequest()).log_length == 2
leaves = validator.GetPolicy(messages.GetPolicyRequest()).leaves
assert sum(leaf.first_sanctioned + leaf.second_sanctioned for leaf in leaves) == 1
assert validator.ReadLog(messages.ReadLogRequest()).entries[0].submission.request.mint.amount == 1234

rival = messages.SubmitRequest(submission=validator.ReadLog(messages.ReadLogRequest()).entries[1].submission)
rival.submission.request.context = bytes(32)
assert refusal(validator.Submit, rival) == ("ALREADY_EXISTS", "LOCKED", {"holder": holder})
assert refusal(validator.Submit, messages.SubmitRequest()) == ("INVALID_ARGUMENT", "MALFORMED", {})
elsewhere = messages.GetStatusRequest(network=bytes(32))
assert refusal(validator.GetStatus, elsewhere) == ("FAILED_PRECONDITION", "WRONG_NETWORK", {})
Path("rival.json").write_text(json_format.MessageToJson(rival))
