"""What calls return: frozen dataclasses, with amounts as `Decimal`.

Their ``repr`` shows no secret, amount, memo or address, because a ``repr`` ends up in logs.
``str`` shows all but tokens and attestations, and `dataclasses.asdict` gives every field.
"""

import hashlib
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from typing import Literal

from ._decoding import Record, record


class Status(StrEnum):
    """Where a payment stands."""

    CONFIRMED = "confirmed"
    """Final. The money is the payee's."""
    PENDING = "pending"
    """Waiting for a quorum. Any later call finishes it; do not pay again."""
    HELD = "held"
    """It cannot finish as things stand, and cannot be taken back. Its coins stay reserved."""
    DROPPED = "dropped"
    """It will never happen, and its coins are free."""


class Direction(StrEnum):
    """Which way money went."""

    RECEIVED = "received"
    PAID = "paid"
    REDEEMED = "redeemed"


class Stage(StrEnum):
    """A long job: making a circuit's keys, fetching a proving key, making a proof, or reading the logs."""

    SETUP = "setup"
    DOWNLOAD = "download"
    PROVE = "prove"
    SCAN = "scan"


@dataclass(frozen=True)
class Progress:
    """How far a long job is, from 0 to 1."""

    stage: Stage
    circuit: str
    fraction: float


@record("validator", "problem")
class Fault(Record):
    """A validator, counted from 1, that was down, slow or wrong."""

    validator: int
    problem: str


@record("status", "faults")
class Sent(Record):
    """A payment, redemption or mint that has been made or begun."""

    id: str
    status: Status
    reason: str | None
    """Why it is not confirmed."""
    to: str | None
    """The payee; none for a redemption."""
    amount: Decimal
    memo: str
    token: str | None = field(repr=False)
    """Once confirmed, text for the payee's `Wallet.receive`, which works offline. A sync needs no token."""
    faults: list[Fault]
    replay: bool = field(default=False, compare=False)
    """Whether an earlier call with the same key or reference made it, so that this one paid nothing."""


@record("proofs")
class PaymentPlan(Record):
    """What `Wallet.execute` will do. A plan reserves nothing, so an unwanted one needs no cancelling."""

    to: str | None
    """The payee; none for a redemption."""
    amount: Decimal
    memo: str
    coins: list[Decimal]
    """The value of each coin that it spends."""
    change: Decimal
    proofs: int
    """One for the payment, and one for each merge of coins before it."""
    per_transfer: Decimal | None
    """The most that one transfer may send. None without such a limit, and for a repeat."""
    remaining: Decimal | None
    """What will be left of the lifetime limit. None without such a limit, and for a repeat."""
    earlier: str | None
    """The transfer in which a call with the same key made this payment. The plan is then a repeat."""
    direct: bool
    """Whether it answers a direct request. Whoever sees that can tell which transfer paid it."""


@record("status")
class TransferReport(Record):
    """The state of one of a wallet's transfers. A merge, a checkpoint and a registration have no payments."""

    id: str
    status: Status
    reason: str | None
    payments: list[Sent]


@record("line", "status", "earlier")
class PayoutRow(Record):
    """One row of a `Payout`."""

    line: int
    """Its line in the file, or its number, counted from 1."""
    address: str
    amount: Decimal
    id: str | None
    status: Status | Literal["unpaid"]
    earlier: bool
    """Whether an earlier run had begun it, so that this one did not pay it again."""
    memo: str = ""
    """Its memo, as it was read."""
    key: str | None = None


@record("proofs", "complete")
class Payout(Record):
    """Many payments, made or planned together."""

    total: Decimal
    due: Decimal
    """The sum of the rows that no earlier run had begun."""
    proofs: int
    rows: list[PayoutRow]
    stopped: str | None
    """Why the run stopped before its last row. Running it again pays only what is missing."""
    ignored: list[str] = field(default_factory=list)
    """The columns and lines that were passed over. One of them may change what the rows mean."""

    @property
    def complete(self) -> bool:
        """Whether every row is confirmed."""
        return all(row.status == Status.CONFIRMED for row in self.rows)


@record("cursor")
class Incoming(Record):
    """A payment that has been credited and is final. Its `id` and `output` together identify it."""

    cursor: int
    """Rises with each incoming payment. It belongs to this wallet folder, and any other refuses it."""
    id: str
    output: int
    amount: Decimal
    memo: str
    reply_to: str | None
    """Where the payer wants refunds. It is the payer's word, and no proof of who paid."""
    invoice: str | None = None
    """The id of this wallet's invoice that it pays."""


@record("payment", "is_new")
class Receipt(Record):
    """The payment in a token. `is_new` is false if the wallet had already credited it."""

    payment: Incoming
    is_new: bool


@record("received", "resumed", "faults")
class SyncReport(Record):
    """The payments that a sync credited, the transfers that it resumed, and the validators that failed it."""

    received: list[Incoming]
    resumed: list[TransferReport]
    faults: list[Fault]


@record("coins")
class Balance(Record):
    """A wallet's money, as of its last sync."""

    available: Decimal
    pending: Decimal
    """What may become available: payments that lack a quorum, and the change of open transfers."""
    outgoing: Decimal
    """What open transfers are paying to others."""
    unrecoverable: Decimal
    """The part of `available` that is known only from tokens, and that a restore might miss."""
    coins: int
    locked: Decimal = Decimal(0)
    """Money that is stuck because two copies of this wallet, or a contract's parties, spent it at once."""
    in_escrow: Decimal = Decimal(0)
    """What this wallet has put into escrow, and nobody has claimed yet."""
    escrow_due: Decimal = Decimal(0)
    """What is in escrow for this wallet, under an arbiter whom it has accepted."""


@record("epoch", "tier", "generation")
class Allowance(Record):
    """What the policy lets an account send, as of the last sync."""

    epoch: int
    tier: int
    generation: int
    per_transfer: Decimal | None
    """This, `lifetime` and `remaining` are `None` where there is no limit."""
    lifetime: Decimal | None
    sent: Decimal
    remaining: Decimal | None
    blocked: str | None
    """Why it may send nothing at all, if it is sanctioned, retired or locked."""
    locked: Decimal = Decimal(0)
    """The same amount as `Balance.locked`."""
    period: str | None = None
    """The regulator's current period, such as ``"2031-04"``, once one is set."""
    renews: str | None = None
    """The period in which the three limits below renew. It begins when the regulator opens it."""
    per_period: Decimal | None = None
    """The most that it may send in a period, if there is such a limit."""
    per_period_left: Decimal | None = None
    intake: Decimal | None = None
    """The most that it may take in during a period, if there is a cap."""
    intake_left: Decimal | None = None
    transfers: int | None = None
    """The most transfers that it may make in a period, if there is a quota."""
    transfers_left: int | None = None
    redemptions: str = "count"
    """``"count"`` if what it redeems counts as sent, and otherwise ``"exempt"``."""


@record("direction", "status")
class HistoryEntry(Record):
    """One payment, in or out."""

    time: datetime
    """When it was made. This is the validators' time, unless `first_seen`."""
    direction: Direction = field(metadata={"json": "type"})
    amount: Decimal
    status: Status
    address: str | None
    """The payee or, if it came in, the reply address."""
    memo: str
    id: str
    output: int = 0
    first_seen: bool = False
    """Whether `time` is only when this wallet folder first saw it, which a restore does not keep."""
    contact: str | None = None
    """The name under which `address` is among the wallet's contacts."""
    invoice: str | None = None
    """The id of the invoice that its memo names."""


@record("earlier")
class HistoryPage(Record):
    """Consecutive payments from the history, oldest first."""

    entries: list[HistoryEntry]
    earlier: int | None
    """Pass this as `before` to get the previous page. It is `None` on the page that begins the history."""


@record("validator", "healthy", "problem")
class MemberHealth(Record):
    """One validator, as it reports itself. What it did not report is `None`."""

    validator: int
    endpoint: str
    healthy: bool
    problem: str | None
    version: str | None
    network_version: int | None
    policy_epoch: int | None
    log_length: int | None
    lag: int | None


@record("healthy", "quorum", "spare", "validators")
class Health(Record):
    """The state of the validators. It is healthy if a quorum is, and survives `spare` more faults."""

    network: str
    healthy: bool
    quorum: int
    spare: int
    validators: list[MemberHealth]
    era: int = 1
    """The number of the current committee of validators, counted from 1."""


class RedemptionState(StrEnum):
    """Where a redemption stands."""

    OPEN = "open"
    SETTLED = "settled"
    """The issuer has undertaken to pay it out."""
    RETURNED = "returned"
    """The issuer has rejected it, and given the money back."""
    SIGNED = "signed"
    """It is a withdrawal, which the pool pays once anyone makes its call."""


@record("id", "settled")
class Redemption(Record):
    """Money that a holder has given back, for the issuer to pay out by other means."""

    id: str
    amount: Decimal
    to: str | None
    """Where the holder asks to be paid out, or `None` if that message cannot be read."""
    settled: bool
    # Equality ignores the fields below, so that a redemption equals one built from the four fields above.
    state: RedemptionState = field(default=RedemptionState.OPEN, compare=False)
    time: datetime | None = field(default=None, compare=False)
    return_to: str | None = field(default=None, compare=False)
    """Who redeemed, and where a rejection would return the money, if the redemption proves that."""
    remark: str | None = field(default=None, compare=False)
    """The bank's reference or the reason, if this register has decided it with one."""
    warning: str | None = field(default=None, compare=False)
    """What stands in the way of settling it."""


@record()
class Supply(Record):
    """The money in circulation: minted less redeemed."""

    supply: Decimal
    minted: Decimal
    redeemed: Decimal


@record("tier", "generation")
class Account(Record):
    """A line of the regulator's register. The wallet registers with `attestation`."""

    identity: str
    address: str
    tier: int
    generation: int
    attestation: str = field(repr=False)
    opening_total: Decimal = Decimal(0)
    """What counted against the lifetime limit when this generation began."""
    warning: str | None = None
    """After `Regulator.reopen`, what the regulator should know."""
    sanctioned: bool = False
    """By the latest policy that this register has seen."""


@record("tier")
class TierLimits(Record):
    """The limits of one tier, as `Regulator.set_limits` names them. One that is `None` is not set."""

    tier: int
    per_transfer: Decimal | None
    lifetime: Decimal | None
    per_period: Decimal | None = None
    intake: Decimal | None = None
    transfers: int | None = None
    redemptions: str = "count"


@record("epoch", "in_force", "entries")
class PolicyView(Record):
    """A policy, with the size and the Merkle root of its list of restricted addresses."""

    epoch: int
    in_force: bool
    limits: list[TierLimits]
    entries: int
    root: str
    warning: str | None = None
    """What the regulator should know, such as that the period has passed."""
    period: str | None = None
    """The current period, such as ``"2031-04"``, once one is set."""
    earlier_open: bool = False
    """Whether the period before it is still open."""
    earlier_period: str | None = None
    """That earlier period, unless it is closed or is the time before the regulator set any period."""
    relations: list[int] = field(default_factory=list)
    """The numbered versions of the proofs' rules that the policy admits and that the network has keys for."""


@record("sanctioned", "lowest_generation")
class ListEntry(Record):
    """What the policy's list says of one address."""

    address: str
    """The address if the register knows it, else its key in hexadecimal."""
    sanctioned: bool
    lowest_generation: int
    """Earlier generations may no longer pay."""
    closed: bool = False
    """Its holder is giving it up, so it may not be paid."""


@record("before", "after")
class PolicyChange(Record):
    """How the policies of two epochs differ, as pairs of before and after."""

    before: int = field(metadata={"json": "from"})
    after: int = field(metadata={"json": "to"})
    limits: list[tuple[TierLimits, TierLimits]]
    entries: list[tuple[ListEntry, ListEntry]]
    periods: tuple[PolicyView, PolicyView] | None = None
    """The two policies, if they differ in their periods or in `PolicyView.relations`."""


@record("id")
class WaiverReview(Record):
    """What a waiver would allow. `payments` are recipients with their amounts."""

    id: str
    sender: str
    payments: list[tuple[str, Decimal]]
    redeemed: Decimal
    held: bool | None = None
    """Whether it is held at the validators; `None` if they were not asked, or have not shown it."""
    findings: str | None = None
    """What the validators and the list say of it."""
    period: str | None = None
    """The period that it is booked in, which the waiver opens for it alone."""


@record()
class VerifiedPayment(Record):
    """What a proof of payment shows."""

    id: str
    to: str
    amount: Decimal
    memo: str


@record("direction")
class DisclosedEntry(Record):
    """One entry of a disclosed history. `payee` is what `Auditor.fingerprint` gives."""

    direction: Direction = field(metadata={"json": "type"})
    amount: Decimal
    payee: str | None
    period: str | None = None
    """The period that it was booked in, or `None` if the regulator had not yet set one."""
    outright: bool = False
    """Whether it is a payment that is known to have gone to its payee, and not into escrow."""


@record("generation")
class AuditReport(Record):
    """What an audit proof was found to show. Check that `address` is the one that you asked about."""

    address: str
    generation: int
    checkpoint: str
    """The transfer, made after the challenge was set, up to which the history is complete."""
    statement: str
    proved: list[str]
    entries: list[DisclosedEntry]
    not_covered: list[str]
    """What this proof does not show."""
    undated_entries: bool | None = None
    """Whether there are entries from before periods. A disclosure and a statement about periods show it."""
    era: int = 1
    """The number of the committee of validators that certified the checkpoint."""
    first_generation: int = 0
    """It covers the generations from this one to `generation`."""
    incomplete: str | None = None
    """Which generations it is known to leave out, if any."""


@record("policy")
class SanctionsChange(Record):
    """What `Regulator.import_sanctions` has changed, or would."""

    policy: PolicyView
    """The policy afterwards. After a dry run it is the one that stays."""
    added: list[str]
    lifted: list[str]
    ignored: list[str]
    """The columns and lines that were passed over."""


class Party(StrEnum):
    """One side of a contract: the buyer, or the seller."""

    PAYER = "payer"
    PAYEE = "payee"


class EscrowState(StrEnum):
    """Where a contract stands, as of the wallet's last sync."""

    FUNDING = "funding"
    """The transfer that funds it is pending or held."""
    DROPPED = "dropped"
    """The transfer that was to fund it will never happen."""
    FUNDED = "funded"
    """The money is in escrow. A seller should deliver only now."""
    DOUBTFUL = "doubtful"
    """The money is in escrow, but the other party may be able to take it alone, or be the arbiter."""
    CONCEDED = "conceded"
    """This wallet has signed a verdict for the other party, who has not claimed yet."""
    CLAIMING = "claiming"
    """This wallet's claim is pending or held."""
    PAID = "paid"
    """The payee has the money."""
    REFUNDED = "refunded"
    """The payer has it back."""


@record()
class Contract(Record):
    """What a contract of escrow says."""

    id: str
    payer: str
    """What `Auditor.fingerprint` gives for the payer's address."""
    payee: str
    amount: Decimal
    terms: str
    """The SHA-256 of the terms, in hexadecimal."""
    arbiter: str
    """The arbiter's key. Whoever holds it can give the money to either party."""
    payee_can_refund: bool
    text: str = field(repr=False, metadata={"json": "contract"})
    """What to hand to the other party or the arbiter."""

    def has_terms(self, terms: bytes) -> bool:
        """Whether these are its terms, byte for byte."""
        return hashlib.sha256(terms).hexdigest() == self.terms


@record("role", "state", "status")
class Escrow(Contract):
    """A contract that a wallet is party to."""

    role: Party
    state: EscrowState
    status: Status
    """The status of this wallet's claim, if it has made one, or else of the funding transfer."""
    reason: str | None
    """Why `status` is not confirmed, or why the contract is doubtful."""
    funding: str
    """The transfer that funds it."""
    claim: str | None
    """The claim that has settled it, or else this wallet's own."""


@record("winner")
class Decision(Contract):
    """A contract that an arbiter has decided."""

    winner: Party
    time: datetime
    verdict: str = field(repr=False)
    """What to hand to the winner."""
