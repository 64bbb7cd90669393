"""The records of invoices, statements and journals. They behave as those of `paxpay.records` do."""

from dataclasses import field
from datetime import date, datetime
from decimal import Decimal
from enum import StrEnum

from ._decoding import Record, record
from .records import Account, HistoryEntry, Incoming, Redemption, RedemptionState


class InvoiceState(StrEnum):
    """Where an invoice stands. Refunds do not change that."""

    UNPAID = "unpaid"
    UNDERPAID = "underpaid"
    PAID = "paid"
    OVERPAID = "overpaid"
    EXPIRED = "expired"
    """Nothing came in before its expiry. A payment that still arrives is counted all the same."""
    CANCELLED = "cancelled"
    """It was cancelled before anything came in. A payment that still arrives is counted too."""


@record("state")
class Invoice(Record):
    """An invoice, as of the wallet's last sync. Give its `uri` to the payer."""

    id: str
    uri: str
    state: InvoiceState
    amount: Decimal
    received: Decimal
    refunded: Decimal
    memo: str
    created: datetime
    expires: datetime | None
    direct: bool
    late: bool
    """Whether one of its payments was made after it had expired, or came in after it was cancelled."""
    payments: list[Incoming]
    order_id: str | None = None
    due: Decimal = Decimal(0)
    """What is missing of the amount."""
    due_uri: str | None = None
    """While it is underpaid, the request for what is missing."""

    @property
    def is_covered(self) -> bool:
        """Whether at least its amount has come in."""
        return self.state in (InvoiceState.PAID, InvoiceState.OVERPAID)


@record("earlier")
class InvoicePage(Record):
    """Some invoices that follow each other, oldest first."""

    invoices: list[Invoice]
    earlier: int | None
    """The `before` of the page before this one, if there is any."""


@record("type", "cursor")
class Event(Record):
    """An incoming payment, or a change of an invoice."""

    id: str
    cursor: int
    type: str
    """``payment.received``, ``invoice.refunded``, or ``invoice.`` and the invoice's new state."""
    time: datetime
    invoice: Invoice | None
    """The invoice as it was just after the change."""
    payment: Incoming | None


@record("direction")
class StatementLine(HistoryEntry):
    """One final payment, and the balance after it."""

    balance: Decimal = Decimal(0)


@record("since", "until")
class Statement(Record):
    """A wallet's final payments in a range of days, oldest first, with the opening and closing balances."""

    since: date | None = field(metadata={"json": "from"})
    until: date | None = field(metadata={"json": "to"})
    opening: Decimal
    received: Decimal
    sent: Decimal
    closing: Decimal
    entries: list[StatementLine]


@record()
class Contact(Record):
    """An address, and what a wallet calls it."""

    name: str
    address: str


@record("state")
class RedemptionReport(Record):
    """A final redemption of a wallet's, with what the issuer has told it."""

    id: str
    time: datetime
    amount: Decimal
    to: str
    state: RedemptionState
    remark: str | None
    """The bank's reference if it is settled, or the reason if it was returned."""
    anonymous: bool
    """Whether it withheld the wallet's address. The issuer then cannot say that it is settled."""


@record("settled")
class Settlements(Record):
    """The outcome of `Issuer.settle_many`. Pay out the redemptions in `settled`, and no others."""

    settled: list[Redemption]
    stopped: str | None


class JournalKind(StrEnum):
    """What a line of the issuer's journal records."""

    MINT = "mint"
    REDEMPTION = "redemption"
    SETTLEMENT = "settlement"
    RETURN = "return"


@record("kind", "id")
class JournalEntry(Record):
    """One line of the issuer's journal."""

    time: datetime
    first_seen: bool
    """Whether the validators gave no time, so that `time` is when this register first saw it."""
    kind: JournalKind = field(metadata={"json": "type"})
    amount: Decimal
    supply: Decimal
    """The supply after it, counting the lines that the filter leaves out."""
    id: str
    """The mint's id or, in any other line, the redemption's."""
    reference: str | None
    """A mint's reference, the bank's, or the reason for a return, if this register was given it."""
    run: str | None
    address: str | None
    to: str | None
    state: RedemptionState | None


@record()
class IssuerJournal(Record):
    """The selected lines of the issuer's journal. `opening` is the supply at the start of the first day."""

    opening: Decimal
    entries: list[JournalEntry]


@record("new")
class Admissions(Record):
    """Many people who were admitted together. `new` counts those who had no account before."""

    accounts: list[Account]
    new: int
    ignored: list[str]
    """The columns and lines that were passed over."""


class Standing(StrEnum):
    """Whether an account may pay."""

    ACTIVE = "active"
    SANCTIONED = "sanctioned"
    CLOSED = "closed"
    RETIRED = "retired"


@record("generation", "standing")
class Generation(Record):
    """One generation of an account. Each `Regulator.reopen` starts another."""

    generation: int
    address: str
    tier: int
    opening_total: Decimal
    attested: datetime | None
    standing: Standing


@record("sanctioned", "closed")
class AddressStanding(Record):
    """One of a person's addresses, and whether the policy restricts it."""

    address: str
    sanctioned: bool
    closed: bool


@record("generation", "standing")
class AccountFile(Account):
    """One person's account, with its past, under the policy of `epoch`."""

    standing: Standing = Standing.ACTIVE
    epoch: int = 0
    generations: list[Generation] = field(default_factory=list)
    addresses: list[AddressStanding] = field(default_factory=list)


@record("number", "act")
class Act(Record):
    """One line of the regulator's journal."""

    number: int
    time: datetime
    act: str
    details: str
    reason: str | None
    epoch: int | None
    """The epoch of the policy that it made, if it made one."""
    confirmed: bool
    """False for an edit that this register has not seen come into force."""


@record()
class RegulatorJournal(Record):
    """Some lines of the regulator's journal, oldest first."""

    entries: list[Act]
