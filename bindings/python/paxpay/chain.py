"""The records of a network with a pool on a chain. They behave as those of `paxpay.records` do."""

from datetime import datetime
from decimal import Decimal
from enum import StrEnum

from ._decoding import Record, record


@record("function", "chain_id")
class ChainCall(Record):
    """A transaction for a chain wallet to sign. It sends no ether."""

    function: str
    chain_id: int
    to: str
    data: str
    uri: str | None
    """The call as an EIP-681 URI for a QR code, if that can express it."""


class DepositState(StrEnum):
    """Where a deposit stands."""

    WAITING = "waiting"
    """The validators do not see its call as final. Perhaps nobody has made it."""
    CONFIRMED = "confirmed"
    CANCELLED = "cancelled"
    """Its depositor has cancelled it on the chain, and validators have signed its refund."""


@record("state")
class Deposit(Record):
    """A deposit that this wallet folder has begun or resumed."""

    id: str
    amount: Decimal
    depositor: str
    state: DepositState
    time: datetime
    calls: list[ChainCall]
    """While it waits, the two calls that the depositor must make, in their order."""


@record("block", "era", "paused")
class PoolStatus(Record):
    """A pool's books, as of one block."""

    address: str
    block: int
    era: int
    paused: bool
    balance: Decimal
    supply: Decimal
    unminted: Decimal
    """The deposits that are neither minted nor refunded."""
    unpaid: Decimal
    """The final withdrawals that the pool has not paid."""
    unpaid_ids: list[str]
    surplus: Decimal


@record("id")
class Due(Record):
    """A call that the pool is waiting for. A handover has no `id`."""

    id: str | None
    fee: Decimal
    call: ChainCall | None
    """`None` while too few validators consent to it."""


@record("transaction", "gas")
class ChainReceipt(Record):
    """A transaction that has succeeded."""

    transaction: str
    gas: int


@record("id", "problem")
class Relayed(Record):
    """What came of one of the pool's calls. One with a `problem` stays payable."""

    id: str | None
    receipt: ChainReceipt | None
    problem: str | None
