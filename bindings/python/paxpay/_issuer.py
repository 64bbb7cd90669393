"""The issuer, who creates money and pays out redemptions."""

import json
import os
from collections.abc import Iterable, Sequence
from typing import Self, cast

from . import _native
from ._calls import Call, Handle
from ._decoding import decode
from ._inputs import AmountLike, Day, HiddenRows, Row, StrPath, amount_text, day_range, orders_or_file
from ._network import NetworkBase, native_network
from ._styles import Closing, opener, operation, static_operation
from .books import IssuerJournal, JournalKind, Settlements
from .records import Payout, Redemption, Sent, Supply


def _only_redemption(text: str) -> Redemption:
    return cast(Settlements, decode(Settlements, json.loads(text))).settled[0]


class IssuerBase(Handle[_native.Issuer]):
    """The members of both `paxpay.Issuer` and `paxpay.aio.Issuer`."""

    @opener
    @classmethod
    def open(cls, network: NetworkBase, key_file: StrPath) -> Call[Self]:
        """Opens the key file and, beside it, the register: a database with the journal, named ``KEY.db``.

        Example:
            >>> with paxpay.Issuer.open(net.network, net.folder / "issuer.key") as issuer:
            ...     print(issuer.mint(bob.address, 5, reference="deposit-1").status)
            confirmed
        """
        return cls._opening(_native.Issuer.open(native_network(network), key_file), network._context)

    @static_operation
    @staticmethod
    def replace_key(network: NetworkBase, key_file: StrPath) -> Call[str]:
        """Adds a new secret to the key file, and returns its public keys for an update of the network."""
        return Call(
            _native.Issuer.replace_key(native_network(network), key_file), network._context, json.loads
        )

    @operation
    def close(self) -> Call[None]:
        """Closes the key file and the register. Closing twice is harmless."""
        return self._call_without_result(self._native.close())

    @operation
    def mint(self, to: str, amount: AmountLike, *, reference: str, repeat_keys: bool = False) -> Call[Sent]:
        """Creates money for the address `to`.

        The same address, amount and reference never mint twice, so if the status is ``pending``, call again.
        A reference that `mint_many` has used as a row's key in a named run is refused, unless `repeat_keys`
        is set.

        Example:
            >>> sent = net.issuer.mint(bob.address, "60.00", reference="deposit-2")
            >>> net.issuer.mint(bob.address, "60.00", reference="deposit-2").id == sent.id
            True
            >>> [payment.amount for payment in bob.sync().received]
            [Decimal('60.00')]
        """
        return self._call(self._native.mint(to, amount_text(amount), reference, repeat_keys), Sent)

    @operation
    def mint_many(
        self,
        rows: Iterable[Row] | os.PathLike[str],
        *,
        run: str | None = None,
        dry_run: bool = False,
        repeat_keys: bool = False,
        allow_edits: bool = False,
        columns: str | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        hidden_rows: HiddenRows | None = None,
    ) -> Call[Payout]:
        """Mints for many rows, which it reads as `Wallet.pay_many` does.

        A row's key is its reference, and memos are not sent. If one of the keys was minted outside this run,
        nothing is minted, unless `repeat_keys` is set.

        Example:
            >>> payout = net.issuer.mint_many([(alice.address, 20), (bob.address, 30)], run="monday")
            >>> payout.complete, payout.total
            (True, Decimal('50.00'))
        """
        orders = orders_or_file(rows, (columns, sheet, encoding, hidden_rows))
        return self._call(self._native.mint_many(orders, run, dry_run, repeat_keys, allow_edits), Payout)

    @operation
    def redemptions(self, *, only_open: bool = False) -> Call[list[Redemption]]:
        """Every final redemption, or only those that are neither settled nor returned, oldest first."""
        return self._call(self._native.redemptions(only_open), list[Redemption])

    @operation
    def settle(
        self, id: str, *, known_unpaid: bool = False, reference: str | None = None, unchecked: bool = False
    ) -> Call[Redemption]:
        """Claims a redemption for paying out. That succeeds once per id, even with a restored register.

        Pay the holder only after this call has succeeded. If it was interrupted, `redemptions` says whether
        the claim was made.

        Args:
            id: The redemption's id, or its first digits.
            known_unpaid: Confirms that your other books show no payout. A redemption needs this if it is
                older than the register, or if a crash has interrupted its settlement.
            reference: The bank's reference, of up to 70 bytes. The holder sees it.
            unchecked: Accept a destination that looks like a mistyped IBAN.

        Example:
            >>> sent = alice.redeem("40.00", to="DE89 3704 0044 0532 0130 00")
            >>> redemption = net.issuer.settle(sent.id, reference="SEPA-1")
            >>> print(redemption.state, redemption.amount, redemption.to)
            settled 40.00 DE89 3704 0044 0532 0130 00
        """
        job = self._native.settle([id], reference, known_unpaid, unchecked)
        return Call(job, self._context, _only_redemption)

    @operation
    def settle_many(
        self,
        ids: Sequence[str],
        *,
        known_unpaid: bool = False,
        reference: str | None = None,
        unchecked: bool = False,
    ) -> Call[Settlements]:
        """Checks up to 1,000 redemptions, and then settles each. An error means that none was settled."""
        return self._call(self._native.settle(ids, reference, known_unpaid, unchecked), Settlements)

    @operation
    def reject(
        self,
        id: str,
        *,
        reason: str | None = None,
        to: str | None = None,
        known_unpaid: bool = False,
        bounced: bool = False,
    ) -> Call[Sent]:
        """Gives a redemption's money back to its holder, once. If the status is ``pending``, call again.

        The holder sees the `reason`, of up to 70 bytes. `to` is needed unless the redemption proves who made
        it. With `bounced`, it returns a settled redemption whose payout the bank has sent back.

        Example:
            >>> sent = alice.redeem("40.00", to="DE89 3704 0044 0532 0130 00")
            >>> returned = net.issuer.reject(sent.id, reason="the account is closed")
            >>> returned.to == alice.address, returned.amount
            (True, Decimal('40.00'))
        """
        return self._call(self._native.reject(id, reason, to, known_unpaid, bounced), Sent)

    @operation
    def journal(
        self,
        *,
        since: Day | None = None,
        until: Day | None = None,
        kind: JournalKind | str | None = None,
        reference: str | None = None,
        address: str | None = None,
    ) -> Call[IssuerJournal]:
        """The mints, redemptions, settlements and returns that pass every filter, with the supply."""
        job = self._native.journal(day_range(since, until), kind, reference, address, False)
        return self._call(job, IssuerJournal)

    @operation
    def journal_csv(
        self,
        *,
        since: Day | None = None,
        until: Day | None = None,
        kind: JournalKind | str | None = None,
        reference: str | None = None,
        address: str | None = None,
    ) -> Call[str]:
        """The journal as CSV that is safe to open in a spreadsheet."""
        return self._call(self._native.journal(day_range(since, until), kind, reference, address, True), str)

    @operation
    def supply(self) -> Call[Supply]:
        """Adds up the money in circulation from the validators' logs.

        Example:
            >>> before = net.issuer.supply()
            >>> net.fund(bob, 25)
            >>> net.issuer.supply().supply - before.supply
            Decimal('25.00')
        """
        return self._call(self._native.supply(), Supply)


class Issuer(IssuerBase, Closing):
    """The holder of the issuer's key: mints, pays out redemptions, and totals the supply."""
