"""Checks the arguments that callers pass, and converts them to the forms that the native module takes."""

import contextlib
import dataclasses
import itertools
import json
import logging
import numbers
import os
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta
from decimal import Decimal
from typing import Any, Literal, Self, TypeAlias, TypeVar, cast

from . import _native
from ._decoding import Record, decode, record
from .errors import Error, InvalidInputError

AmountLike: TypeAlias = Decimal | str | int
"""An amount in whole units of the asset: ``Decimal("12.50")``, ``"12.50"`` or ``12``."""
Day: TypeAlias = date | str
StrPath: TypeAlias = str | os.PathLike[str]
Order: TypeAlias = tuple[str, str | None, str | None, str | None, bool]
"""A payment for the native module: the payee, amount, memo, key, and whether to give a reply address."""
Applicant: TypeAlias = tuple[str, str, int | None, str | None]
"""An `Admission` for the native module: the address, identity, tier and opening total."""
HiddenRows: TypeAlias = Literal["skip", "include"]
FileOptions: TypeAlias = tuple[str | None, str | None, str | None, HiddenRows | None]
"""A file's ``columns``, ``sheet``, ``encoding`` and ``hidden_rows``."""
File: TypeAlias = tuple[os.PathLike[str], FileOptions]
NO_OPTIONS: FileOptions = (None, None, None, None)
SheetRow: TypeAlias = tuple[Order, bool, list[tuple[str, str]]]
"""A row that was given as a mapping: its order, whether its amount is text, and its other named cells."""
T = TypeVar("T")

MAX_ROWS = 10_000
MAX_ADDRESSES = 1 << 20
_MAX_EXPONENT = 100
_ROW_FIELDS = ("address", "amount", "memo", "key")


def amount_text(amount: AmountLike) -> str:
    """Writes an amount as plain digits. The SDK checks its sign, size and decimals."""
    if isinstance(amount, str):
        return amount
    if isinstance(amount, float):
        raise TypeError(
            "an amount cannot be a float, because most decimal fractions have no exact float "
            '(0.1 + 0.2 != 0.3); pass a Decimal or a str, such as "12.50"'
        )
    if isinstance(amount, numbers.Integral) and not isinstance(amount, bool):
        amount = Decimal(int(amount))
    if not isinstance(amount, Decimal):
        raise TypeError(f"an amount is a Decimal, a str or an int, not {type(amount).__name__}")
    # Written out, 1E+999999999 would take a gigabyte.
    if abs(amount.adjusted()) > _MAX_EXPONENT:
        raise InvalidInputError("the amount is too large, or has too many decimals")
    return format(amount, "f")


def optional_flag(choice: bool | None) -> bool | None:
    return None if choice is None else bool(choice)


def optional_amount(amount: AmountLike | None) -> str | None:
    return None if amount is None else amount_text(amount)


def day_text(day: Day | None) -> str | None:
    return day.isoformat()[:10] if isinstance(day, date) else day


def day_range(since: Day | None, until: Day | None) -> tuple[str | None, str | None]:
    return day_text(since), day_text(until)


def milliseconds(name: str, duration: timedelta | float | None) -> int | None:
    """Converts a duration, or a number of seconds. An error calls the argument `name`."""
    if duration is None:
        return None
    seconds = duration.total_seconds() if isinstance(duration, timedelta) else duration
    if not 0 <= seconds < 1e15:
        raise InvalidInputError(f"the {name} is negative, too long, or no number")
    return round(seconds * 1000)


def unsigned(name: str, number: T, bits: int) -> T:
    """Checks that `number` fits in `bits` bits, because the native module's error would name no argument."""
    if isinstance(number, int) and not 0 <= number < 1 << bits:
        raise InvalidInputError(f"the {name} is {'negative' if number < 0 else 'too large'}")
    return number


class Secret:
    """A recovery phrase or a viewing key. Only `reveal` shows it."""

    __slots__ = ("_text",)

    def __init__(self, text: str) -> None:
        self._text = text

    def reveal(self) -> str:
        """Returns the secret as text."""
        return self._text

    def __repr__(self) -> str:
        return "Secret(...)"


def revealed(secret: Secret | str) -> str:
    return secret.reveal() if isinstance(secret, Secret) else secret


@record()
class PaymentRequest(Record):
    """A request to be paid. ``str(request)`` is its ``paxpay:`` URI."""

    address: str
    amount: Decimal | None
    memo: str | None
    uri: str
    direct: bool = False
    """Whether `Wallet.look_up` finds its payments. Whoever sees it can then tell which transfer paid it."""
    ignored: list[str] = dataclasses.field(default_factory=list, compare=False)
    """The names of the parameters that were not understood."""
    invoice: str | None = None
    """The id of the invoice that it stands for. A wallet pays each invoice only once."""
    asks_reply_address: bool = False
    """Whether the payee asks for a reply address, so that it can refund. That stays the payer's choice."""

    @classmethod
    def parse(cls, uri: str) -> Self:
        """Reads a ``paxpay:`` URI or a bare address, also in quotes or in a sentence."""
        return cast(Self, decode(cls, json.loads(_native.parse_request(uri))))

    def __str__(self) -> str:
        return self.uri


@record()
class Payment(Record):
    """One row for `Wallet.pay_many` or `Issuer.mint_many`. The fields are those of `Wallet.pay`."""

    address: str | PaymentRequest
    amount: AmountLike | None = None
    memo: str | None = None
    key: str | None = None
    reply_address: bool = False


Row: TypeAlias = Payment | Sequence[Any] | Mapping[str, Any]
"""A `Payment`, a tuple ``(address, amount[, memo[, key]])``, or a mapping with those names."""


def _warn_of_ignored_terms(request: str | PaymentRequest) -> None:
    # An unreadable request is no error here, because the call that pays it will refuse it.
    with contextlib.suppress(Error):
        read = PaymentRequest.parse(request) if isinstance(request, str) and "?" in request else request
        if isinstance(read, PaymentRequest) and read.ignored:
            logging.getLogger("paxpay").warning(
                "these parameters of a payment request were ignored: %r", read.ignored
            )


def order_of(payment: Payment) -> Order:
    address = payment.address.uri if isinstance(payment.address, PaymentRequest) else payment.address
    if not isinstance(address, str):
        raise TypeError(f"the address is a str, not {type(address).__name__}")
    for name, text in (("address", address), ("memo", payment.memo), ("key", payment.key)):
        if not isinstance(text, str | None):
            raise TypeError(f"the {name} is a str, not {type(text).__name__}")
        # Encoding fails on a lone surrogate. Failing here, and not in Rust, lets the error name the row.
        (text or "").encode()
    _warn_of_ignored_terms(payment.address)
    return address, optional_amount(payment.amount), payment.memo, payment.key, bool(payment.reply_address)


def _payment_of(row: Row) -> Payment:
    if isinstance(row, Payment):
        return row
    if isinstance(row, Mapping):
        # csv.DictReader puts surplus cells under the key None. An unquoted 12,50 would otherwise pay 12.
        if None in row:
            raise TypeError("it has more cells than the header")
        if "address" not in row:
            raise TypeError("it has no `address`")
        cells = [row.get(name) for name in _ROW_FIELDS]
    elif isinstance(row, Sequence) and not isinstance(row, str | bytes) and 2 <= len(row) <= 4:
        cells = [*row, None, None][:4]
    else:
        raise TypeError("a row is a Payment, a mapping, or (address, amount[, memo[, key]])")
    given: list[Any] = [None if cell == "" else cell for cell in cells]
    return Payment(*given)


def _order_or_problem(row: Row) -> Order | SheetRow | str:
    """Converts a row, or says what is wrong with it, so that one error can name every bad row."""
    try:
        order = order_of(_payment_of(row))
        if not isinstance(row, Mapping):
            return order
        others = {name: cell for name, cell in row.items() if name not in _ROW_FIELDS and cell is not None}
        cells = [(_as_text(name), _as_text(cell)) for name, cell in others.items()]
        return order, isinstance(row.get("amount"), str), cells
    except (TypeError, ValueError) as problem:
        return str(problem)


def _as_text(cell: object) -> str:
    return str(cell).encode(errors="replace").decode()


def _file_with_options(source: object, options: FileOptions) -> File | None:
    if isinstance(source, os.PathLike):
        return source, options
    if options != NO_OPTIONS:
        raise InvalidInputError("`columns`, `sheet`, `encoding` and `hidden_rows` apply only to a file")
    return None


def _list_at_most(items: Iterable[T], most: int, name: str) -> list[T]:
    """Collects `items`, but stops after `most` of them, since an iterable may be endless."""
    if isinstance(items, str | bytes):
        raise TypeError(f"pass an iterable of {name}, or a pathlib.Path to a file of them")
    taken = list(itertools.islice(items, most + 1))
    if len(taken) > most:
        raise InvalidInputError(f"there are more than {most} {name}")
    return taken


def orders_or_file(
    rows: Iterable[Row] | os.PathLike[str], options: FileOptions
) -> list[Order | SheetRow | str] | File:
    file = _file_with_options(rows, options)
    return file or [
        _order_or_problem(row) for row in _list_at_most(cast(Iterable[Row], rows), MAX_ROWS, "rows")
    ]


@record("tier")
class Admission(Record):
    """One row for `Regulator.attest_many`. The fields are those of `Regulator.attest`."""

    address: str
    identity: str
    tier: int | None = None
    opening_total: AmountLike | None = None


def applicant_of(row: Admission | Sequence[Any]) -> Applicant:
    if isinstance(row, str | bytes | Mapping):
        raise TypeError("a row is an Admission, or (address, identity[, tier[, opening total]])")
    person = row if isinstance(row, Admission) else Admission(*row)
    return (
        person.address,
        person.identity,
        unsigned("tier", person.tier, 8),
        optional_amount(person.opening_total),
    )


def applicants_or_file(
    rows: Iterable[Admission | Sequence[Any]] | os.PathLike[str], options: FileOptions
) -> list[Applicant] | File:
    file = _file_with_options(rows, options)
    return file or [
        applicant_of(row) for row in _list_at_most(cast(Iterable[Admission], rows), MAX_ROWS, "rows")
    ]


def addresses_or_file(
    addresses: Iterable[str] | os.PathLike[str], options: FileOptions = NO_OPTIONS
) -> list[str] | File:
    if file := _file_with_options(addresses, options):
        return file
    taken = _list_at_most(cast(Iterable[str], addresses), MAX_ADDRESSES, "addresses")
    if not all(isinstance(address, str) for address in taken):
        raise TypeError("each address is a str")
    return taken
