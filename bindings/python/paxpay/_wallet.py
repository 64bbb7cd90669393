"""The wallet, which holds coins, pays, and keeps its owner's books."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Self, TypeVar, Unpack, cast

from . import _native
from ._calls import Call, Handle
from ._decoding import decode
from ._inputs import (
    AmountLike,
    Day,
    HiddenRows,
    Payment,
    PaymentRequest,
    Row,
    Secret,
    StrPath,
    amount_text,
    day_range,
    day_text,
    milliseconds,
    optional_amount,
    optional_flag,
    order_of,
    orders_or_file,
    revealed,
    unsigned,
)
from ._network import Network, NetworkBase, native_network
from ._options import Context, Options, log
from ._styles import Closing, opener, operation
from .books import Contact, Event, Invoice, InvoicePage, InvoiceState, RedemptionReport, Statement
from .chain import ChainCall, Deposit
from .errors import ClosedError, ForkedError, InvalidInputError, UnavailableError
from .records import (
    Allowance,
    Balance,
    Escrow,
    HistoryEntry,
    HistoryPage,
    Incoming,
    PaymentPlan,
    Payout,
    Receipt,
    Sent,
    SyncReport,
    TransferReport,
)

E = TypeVar("E", Incoming, Event)
OUTAGE_WARNING = "no quorum of validators answers; still waiting for payments"


def _decode_plan(native: _native.Plan) -> PaymentPlan:
    """Builds the record for a plan, and attaches the native plan that `execute` needs.

    The attachment is not a field, so a copy from `dataclasses.replace` lacks it and cannot be executed.
    """
    plan = cast(PaymentPlan, decode(PaymentPlan, json.loads(native.json())))
    object.__setattr__(plan, "_native", native)
    return plan


def _decode_age(text: str) -> timedelta | None:
    seconds = json.loads(text)
    return None if seconds is None else timedelta(seconds=seconds)


class WalletBase(Handle[_native.Wallet]):
    """The members of both `paxpay.Wallet` and `paxpay.aio.Wallet`."""

    @property
    def address(self) -> str:
        """The address at which this wallet is paid."""
        return self._native.address()

    @property
    def folder(self) -> Path:
        """The folder that holds this wallet."""
        return self._native.folder()

    @property
    def is_watch_only(self) -> bool:
        """Whether this wallet has only a viewing key, and so cannot spend."""
        return self._native.is_watch_only()

    def _next_event(self, cursor: int) -> Call[Incoming | None]:
        job = self._native.next_event(unsigned("cursor", cursor, 63))
        return self._call(job, cast(type[Incoming], Incoming | None))

    @opener
    @classmethod
    def create(cls, folder: StrPath, network: NetworkBase, *, passphrase: str) -> Call[Self]:
        """Creates a wallet in `folder`. Its `phrase` is the only backup that it needs.

        On a regulated network, the wallet must `register` before it can pay.

        Example:
            >>> with paxpay.Wallet.create(folder, net.network, passphrase="secret") as carol:
            ...     len(carol.phrase().reveal().split())
            24
        """
        return cls._opening(
            _native.Wallet.create(folder, native_network(network), passphrase), network._context
        )

    @opener
    @classmethod
    def open(cls, folder: StrPath, *, passphrase: str, **options: Unpack[Options]) -> Call[Self]:
        """Opens an existing wallet. It takes no network, since the folder has a copy of the network file.

        Example:
            >>> with paxpay.Wallet.create(folder, net.network, passphrase="secret") as created:
            ...     address = created.address
            >>> with paxpay.Wallet.open(folder, passphrase="secret") as opened:
            ...     opened.address == address
            True
        """
        context = Context(options)
        return cls._opening(_native.Wallet.open(folder, passphrase, context.settings), context)

    @opener
    @classmethod
    def restore(
        cls,
        folder: StrPath,
        network: NetworkBase,
        *,
        phrase: Secret | str,
        passphrase: str,
        since: date | str | None = None,
    ) -> Call[Self]:
        """Rebuilds a wallet from its phrase and the validators' logs. If it fails, call it again to resume.

        With `since`, it skips what was logged before that day, which must be no later than the day on which
        the wallet was created. If you gave a later day, `rescan` finds what was skipped.

        Example:
            >>> phrase = alice.phrase()
            >>> with paxpay.Wallet.restore(folder, net.network, phrase=phrase, passphrase="secret") as copy:
            ...     copy.address == alice.address, copy.balance().available
            (True, Decimal('100.00'))
        """
        if warning := _native.phrase_warning(revealed(phrase)):
            log.warning(warning)
        job = _native.Wallet.restore(
            folder, native_network(network), revealed(phrase), passphrase, day_text(since)
        )
        return cls._opening(job, network._context)

    @opener
    @classmethod
    def watch(
        cls, folder: StrPath, network: NetworkBase, *, viewing_key: Secret | str, passphrase: str
    ) -> Call[Self]:
        """Creates a watch-only wallet, which sees all the payments of another wallet but cannot spend.

        Example:
            >>> key = alice.viewing_key()
            >>> with paxpay.Wallet.watch(folder, net.network, viewing_key=key, passphrase="secret") as viewer:
            ...     _ = viewer.sync()
            ...     viewer.is_watch_only, viewer.balance().available
            (True, Decimal('100.00'))
        """
        job = _native.Wallet.watch(folder, native_network(network), revealed(viewing_key), passphrase)
        return cls._opening(job, network._context)

    @operation
    def close(self) -> Call[None]:
        """Calls `flush`, and closes the wallet. Closing twice is harmless.

        Calls that are under way still finish, and `events` ends.
        """
        return self._call_without_result(self._native.close())

    @operation
    def flush(self) -> Call[None]:
        """Waits until the validators have been sent the certificates that show recent payments to be final.

        The certificates help payees to find their payments if a validator is faulty.
        """
        return self._call_without_result(self._native.flush())

    @operation
    def phrase(self) -> Call[Secret]:
        """The recovery phrase. Whoever has it has the money."""
        return Call(self._native.phrase(), self._context, Secret)

    @operation
    def viewing_key(self) -> Call[Secret]:
        """The key for `watch`. It shows every past and future payment, and cannot be revoked."""
        return Call(self._native.viewing_key(), self._context, Secret)

    @operation
    def change_passphrase(self, passphrase: str) -> Call[None]:
        """Encrypts the wallet under another passphrase. Earlier copies still open with the old one."""
        return self._call_without_result(self._native.change_passphrase(passphrase))

    @operation
    def update_network(self, text: str) -> Call[None]:
        """Adopts a later network file. A wallet that can reach any validator finds that file by itself."""
        return self._call_without_result(self._native.update_network(text))

    @operation
    def register(self, attestation: str) -> Call[TransferReport]:
        """Opens the account that the regulator's attestation allows. A repeat is safe."""
        return self._call(self._native.register(attestation), TransferReport)

    @operation
    def reopening_request(self, *, to: str | None = None) -> Call[str]:
        """Writes the request that `Regulator.reopen` needs to change this account's tier or address.

        The request shows the account's total and this period's counters, so the next transfer makes it out of
        date. A move `to` a new address is refused until the old address is closed and empty.
        """
        return self._call(self._native.reopening_request(to), str)

    @operation
    def whole_balance(self) -> Call[Decimal]:
        """Syncs, and returns the most that can be paid, to empty the wallet. It fails if that is zero."""
        return self._call(self._native.whole_balance(), Decimal)

    @operation
    def pay(
        self,
        to: str | PaymentRequest,
        amount: AmountLike | None = None,
        *,
        memo: str | None = None,
        key: str | None = None,
        reply_address: bool = False,
        share_proof: bool = False,
        again: bool = False,
    ) -> Call[Sent]:
        """Pays an address or a payment request. Check the status, and never pay a ``pending`` one again.

        An error means that nothing was paid, unless it says otherwise.

        Args:
            to: A contact's name, an address, or a request, whose amount and memo are the defaults.
            amount: How much, in whole units.
            memo: Up to 128 bytes that only the payee can read.
            key: Up to 256 bytes that make a retry safe: the wallet pays only once for each key.
            reply_address: Whether to tell the payee this wallet's address, so that it can refund.
            share_proof: Whether it may share one transfer with other such payments that wait for this wallet.
                Their payees can then tell that one payer paid them all, and a call that is cancelled while it
                waits may still be paid.
            again: Whether to pay an invoice a further amount that you choose, and not what is still owed.

        Example:
            >>> sent = alice.pay(bob.address, "12.50", memo="lunch", key="order-17")
            >>> print(sent.status, alice.balance().available)
            confirmed 87.50
            >>> retried = alice.pay(bob.address, "12.50", memo="lunch", key="order-17")
            >>> print(retried.replay, alice.balance().available)
            True 87.50
        """
        order = order_of(Payment(to, amount, memo, key, reply_address))
        return self._call(self._native.pay(order, bool(share_proof), bool(again)), Sent)

    @operation
    def prepare(self, likely: AmountLike) -> Call[None]:
        """Computes part of the next payment's proof in advance. Call it while idle, after each payment.

        It assumes the coins that a payment of `likely` would spend, and fails if that payment would fail.
        It contacts the validators only to fetch a missing proving key.
        """
        return self._call_without_result(self._native.prepare(amount_text(likely)))

    @operation
    def plan(
        self,
        to: str | PaymentRequest,
        amount: AmountLike | None = None,
        *,
        memo: str | None = None,
        key: str | None = None,
        reply_address: bool = False,
        again: bool = False,
        start_proof: bool = False,
    ) -> Call[PaymentPlan]:
        """Makes the checks of `pay`, and returns a plan for `execute`. It reserves and sends nothing.

        With `start_proof`, the proof is made in the background while you show the plan, so that `execute`
        is quick. The proof stops if the plan is garbage-collected first.

        Example:
            >>> plan = alice.plan(bob.address, "12.50")
            >>> plan.coins, plan.change, plan.proofs
            ([Decimal('100.00')], Decimal('87.50'), 1)
        """
        order = order_of(Payment(to, amount, memo, key, reply_address))
        job = self._native.plan(order, bool(again), bool(start_proof))
        return Call(job, self._context, _decode_plan)

    @operation
    def plan_redemption(
        self,
        amount: AmountLike,
        *,
        to: str,
        key: str | None = None,
        anonymous: bool | None = None,
        unchecked: bool = False,
        start_proof: bool = False,
    ) -> Call[PaymentPlan]:
        """Like `plan`, for `redeem`."""
        order = amount_text(amount), to, key, optional_flag(anonymous), bool(unchecked)
        return Call(self._native.plan_redemption(order, bool(start_proof)), self._context, _decode_plan)

    @operation
    def execute(self, plan: PaymentPlan) -> Call[Sent]:
        """Makes a planned payment, once, with exactly the plan's coins. Look at the status, as after `pay`.

        Raises:
            StalePlanError: One of the coins is no longer available, or the plan has been executed before.

        Example:
            >>> plan = alice.plan(bob.address, "12.50", start_proof=True)
            >>> print(alice.execute(plan).status, alice.balance().available)
            confirmed 87.50
        """
        native = getattr(plan, "_native", None)
        if not isinstance(native, _native.Plan):
            raise InvalidInputError("that is not a plan as `plan` returned it. Nothing was paid")
        return self._call(self._native.execute(native), Sent)

    @operation
    def pay_many(
        self,
        rows: Iterable[Row] | os.PathLike[str],
        *,
        run: str | None = None,
        dry_run: bool = False,
        allow_edits: bool = False,
        columns: str | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        hidden_rows: HiddenRows | None = None,
    ) -> Call[Payout]:
        """Checks up to 10,000 rows, then pays them in as few transfers as it can. Look at ``complete``.

        Running it again pays only the rows that are missing. A row is known by its key or, lacking one, by
        its address, amount and memo.

        Args:
            rows: `Payment` objects, tuples or mappings; or the `pathlib.Path` of a CSV file or a workbook.
            run: A name for this payout. Give a new name to pay the same rows again on purpose.
            dry_run: Make every check, and pay nothing.
            allow_edits: Go on even if rows that this run has paid are missing. An edited row is paid again.
            columns: Which column of a file is which, as in ``"address=To,amount=3"``.
            sheet: The sheet of a workbook, if several hold addresses.
            encoding: A text file's encoding, such as ``"cp1250"``, unless it is UTF-8 or has a byte-order
                mark.
            hidden_rows: Whether to ``"skip"`` or ``"include"`` the rows that a workbook hides.

        Example:
            >>> rows = [(bob.address, "10.00", "wages"), (bob.address, "2.50", "travel")]
            >>> payout = alice.pay_many(rows, run="march")
            >>> payout.complete, payout.due
            (True, Decimal('12.50'))
            >>> alice.pay_many(rows, run="march").due
            Decimal('0.00')
        """
        orders = orders_or_file(rows, (columns, sheet, encoding, hidden_rows))
        return self._call(self._native.pay_many(orders, run, dry_run, allow_edits), Payout)

    @operation
    def redeem(
        self,
        amount: AmountLike,
        *,
        to: str,
        key: str | None = None,
        anonymous: bool | None = None,
        unchecked: bool = False,
    ) -> Call[Sent]:
        """Gives money back to the issuer. The amount is public.

        Args:
            amount: How much.
            to: Where the issuer is to pay out, which only it can read. A mistyped IBAN is refused.
            key: As for `pay`.
            anonymous: Keep this wallet's address from the issuer, who then cannot say that it has settled.
                This is the default on a plain network.
            unchecked: Accept a destination that looks like a mistyped IBAN.

        Example:
            >>> sent = alice.redeem("40.00", to="DE89 3704 0044 0532 0130 00")
            >>> print(sent.status, alice.balance().available)
            confirmed 60.00
        """
        order = amount_text(amount), to, key, optional_flag(anonymous), bool(unchecked)
        return self._call(self._native.redeem(order), Sent)

    @operation
    def deposit(self, amount: AmountLike, *, depositor: str) -> Call[Deposit]:
        """Begins a deposit into the pool, and gives the calls that the address `depositor` must make.

        Once they are final, `wait_for_deposit` mints the coin, and so does any sync within a day.

        Example:
            >>> mine = "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed"
            >>> with paxpay.Devnet(pooled=True, simulated_proofs=True) as pooled:
            ...     wallet = pooled.wallet()
            ...     deposit = wallet.deposit("100.00", depositor=mine)
            ...     for call in deposit.calls:
            ...         pooled.send_call(mine, call)
            ...     print(wallet.wait_for_deposit(deposit.id).state)
            ...     sent = wallet.withdraw("40.00", to=mine)
            ...     print(pooled.pool.status().unpaid, pooled.pool.due()[0].id == sent.id)
            ...     pooled.send_call(mine, wallet.withdrawal_call(sent.id))
            ...     print(pooled.pool.status().balance)
            confirmed
            40.00 True
            60.00
        """
        return self._call(self._native.deposit(amount_text(amount), depositor), Deposit)

    @operation
    def resume_deposit(self, data: str, *, depositor: str) -> Call[Deposit]:
        """Takes up a deposit that a lost folder began, given the data and the sender of its transaction."""
        return self._call(self._native.resume_deposit(depositor, data), Deposit)

    @operation
    def wait_for_deposit(self, id: str, *, timeout: timedelta | float | None = None) -> Call[Deposit]:
        """Waits until the validators have minted the deposit, or until the timeout. Look at the state."""
        return self._call(self._native.wait_for_deposit(id, milliseconds("timeout", timeout)), Deposit)

    @operation
    def deposits(self) -> Call[list[Deposit]]:
        """Tries to finish every deposit that waits, and lists all that this folder knows."""
        return self._call(self._native.deposits(), list[Deposit])

    @operation
    def withdraw(
        self, amount: AmountLike, *, to: str, fee: AmountLike | None = None, key: str | None = None
    ) -> Call[Sent]:
        """Has the pool pay tokens to an address on its chain. The amount and the address are public.

        Args:
            amount: How much leaves the wallet, the fee included.
            to: The address that gets the tokens.
            fee: What a relayer earns. Without a fee, make the `withdrawal_call` yourself.
            key: As for `pay`.
        """
        return self._call(self._native.withdraw((amount_text(amount), to, optional_amount(fee), key)), Sent)

    @operation
    def plan_withdrawal(
        self,
        amount: AmountLike,
        *,
        to: str,
        fee: AmountLike | None = None,
        key: str | None = None,
        start_proof: bool = False,
    ) -> Call[PaymentPlan]:
        """Like `plan`, for `withdraw`."""
        order = amount_text(amount), to, optional_amount(fee), key
        return Call(self._native.plan_withdrawal(order, bool(start_proof)), self._context, _decode_plan)

    @operation
    def withdrawal_call(self, id: str) -> Call[ChainCall]:
        """The call with which anyone can have the pool pay a confirmed withdrawal."""
        return self._call(self._native.withdrawal_call(id), ChainCall)

    @operation
    def redemptions(
        self, *, since: Day | None = None, until: Day | None = None
    ) -> Call[list[RedemptionReport]]:
        """The final redemptions from `since` to `until`, with the issuer's answers as of the last sync."""
        return self._call(self._native.redemptions(day_range(since, until)), list[RedemptionReport])

    @operation
    def refund(
        self, id: str, amount: AmountLike | None = None, *, output: int | None = None, key: str | None = None
    ) -> Call[Sent]:
        """Pays all or part of the payment received in transfer `id` back to the payer's reply address.

        A repeat with the same `key`, or again with none, pays nothing more. Together the refunds never exceed
        what was received. If the transfer made several payments to this wallet, `output` chooses one.

        Example:
            >>> _ = alice.pay(bob.address, "12.50", reply_address=True)
            >>> (payment,) = bob.sync().received
            >>> refund = bob.refund(payment.id, "2.50")
            >>> refund.to == alice.address, bob.balance().available
            (True, Decimal('10.00'))
        """
        job = self._native.refund(id, optional_amount(amount), unsigned("output", output, 8), key)
        return self._call(job, Sent)

    @operation
    def create_invoice(
        self,
        amount: AmountLike,
        *,
        memo: str = "",
        expires_in: timedelta | float | None = None,
        direct: bool = False,
        ask_reply_address: bool = False,
        order_id: str | None = None,
    ) -> Call[Invoice]:
        """Makes an invoice, offline. Only this wallet folder knows it; a restore does not bring it back.

        Args:
            amount: How much.
            memo: Up to 90 bytes. A payment's memo is this text, and then the invoice's id.
            expires_in: How long it may be paid. A number is seconds.
            direct: Look its payments up without reading the logs, as for `request`.
            ask_reply_address: Ask the payer for an address, without which it cannot be refunded.
            order_id: The shop's order, which the payer never sees. Asking again gives the same invoice, or
                raises `KeyConflictError` if the terms differ.

        Example:
            >>> invoice = bob.create_invoice("12.50", memo="tea", expires_in=3600)
            >>> print(invoice.state, alice.pay(invoice.uri).amount)
            unpaid 12.50
            >>> print(bob.check_invoice(invoice.id).state)
            paid
        """
        life = milliseconds("expiry", expires_in)
        job = self._native.create_invoice(
            amount_text(amount), memo, life, bool(direct), bool(ask_reply_address), order_id
        )
        return self._call(job, Invoice)

    @operation
    def invoice(self, id: str) -> Call[Invoice]:
        """An invoice, as of the last sync."""
        return self._call(self._native.invoice(id), Invoice)

    @operation
    def invoices(self, state: InvoiceState | str | None = None) -> Call[list[Invoice]]:
        """The invoices in one state or in any, oldest first, as of the last sync.

        Example:
            >>> tea, cake = bob.create_invoice(3, memo="tea"), bob.create_invoice(4, memo="cake")
            >>> _ = alice.pay(tea.uri)
            >>> _ = bob.sync()
            >>> [invoice.memo for invoice in bob.invoices("unpaid")]
            ['cake']
        """
        return self._call(self._native.invoices(state), list[Invoice])

    @operation
    def invoice_page(
        self,
        limit: int = 50,
        *,
        before: int | None = None,
        state: InvoiceState | str | None = None,
        order_id: str | None = None,
        since: Day | None = None,
        until: Day | None = None,
    ) -> Call[InvoicePage]:
        """The last `limit` invoices that fit, up to 1,000. For the page before, pass `earlier` as `before`.

        Example:
            >>> made = [bob.create_invoice(3, order_id=order) for order in ("a", "b", "a", "c")]
            >>> page = bob.invoice_page(2)
            >>> [it.order_id for it in bob.invoice_page(before=page.earlier).invoices + page.invoices]
            ['a', 'b', 'c']
        """
        cursor = None if before is None else unsigned("before", before, 64)
        days, most = day_range(since, until), unsigned("limit", limit, 32)
        return self._call(self._native.invoice_page(state, order_id, days, cursor, most), InvoicePage)

    @operation
    def cancel_invoice(self, id: str) -> Call[Invoice]:
        """Cancels an invoice that has had no payment. A payment that still arrives is counted, as `late`."""
        return self._call(self._native.cancel_invoice(id), Invoice)

    @operation
    def activity_page(self, cursor: int = 0, limit: int = 100) -> Call[list[Event]]:
        """Up to `limit` of the events that `activity` would yield, as of the last sync."""
        job = self._native.activity_page(unsigned("cursor", cursor, 64), unsigned("limit", limit, 32))
        return self._call(job, list[Event])

    @operation
    def back_up(self, folder: StrPath) -> Call[None]:
        """Copies the wallet into a new folder, with its invoices and contacts, while it may be in use."""
        return self._call_without_result(self._native.back_up(folder))

    def _next_activity(self, cursor: int) -> Call[Event | None]:
        return self._call(
            self._native.next_activity(unsigned("cursor", cursor, 64)), cast(type[Event], Event | None)
        )

    @operation
    def check_invoice(self, id: str) -> Call[Invoice]:
        """Like `invoice`, after a sync or, for a direct invoice, a lookup."""
        return self._call(self._native.check_invoice(id), Invoice)

    @operation
    def wait_for_invoice(self, id: str, *, timeout: timedelta | float | None = None) -> Call[Invoice]:
        """Waits until the invoice is covered or has expired, or until the timeout. Look at the state.

        Example:
            >>> invoice = bob.create_invoice("12.50")
            >>> _ = alice.pay(invoice.uri)
            >>> bob.wait_for_invoice(invoice.id, timeout=60).is_covered
            True
        """
        return self._call(self._native.wait_for_invoice(id, milliseconds("timeout", timeout)), Invoice)

    @operation
    def statement(self, *, since: Day | None = None, until: Day | None = None) -> Call[Statement]:
        """The final payments from one day to another in UTC, both included, with a running balance.

        Example:
            >>> _ = alice.pay(bob.address, "12.50")
            >>> statement = alice.statement()
            >>> print(statement.opening, statement.received, statement.sent, statement.closing)
            0.00 100.00 12.50 87.50
        """
        return self._call(self._native.statement(day_range(since, until), False), Statement)

    @operation
    def statement_csv(self, *, since: Day | None = None, until: Day | None = None) -> Call[str]:
        """The statement as CSV that is safe to open in a spreadsheet, like that of `history_csv`."""
        return self._call(self._native.statement(day_range(since, until), True), str)

    @operation
    def since_last_sync(self) -> Call[timedelta | None]:
        """How long ago this wallet folder last synced, to within a minute. `None` if it never has."""
        return Call(self._native.seconds_since_sync(), self._context, _decode_age)

    @operation
    def add_contact(self, name: str, address: str) -> Call[Contact]:
        """Gives an address a name, which `pay` accepts and the history shows. A name in use is refused."""
        return self._call(self._native.add_contact(name, address), Contact)

    @operation
    def remove_contact(self, name: str) -> Call[Contact]:
        """Forgets a contact, and returns it."""
        return self._call(self._native.remove_contact(name), Contact)

    @operation
    def contacts(self) -> Call[list[Contact]]:
        """The contacts, by name."""
        return self._call(self._native.contacts(), list[Contact])

    @operation
    def consolidate(self) -> Call[int]:
        """Merges all coins into one, and returns how many transfers that took.

        The merges count against the account's quota of transfers and its intake cap, but no other limit.
        """
        return self._call(self._native.consolidate(), int)

    @operation
    def resume(self, id: str, *, waiver: str | None = None) -> Call[TransferReport]:
        """Retries a held transfer. If the transfer breaks the policy, it needs the regulator's `waiver`."""
        return self._call(self._native.resume(id, waiver), TransferReport)

    @operation
    def sync(self) -> Call[SyncReport]:
        """Finds incoming payments in the validators' logs, and finishes this wallet's pending transfers.

        Example:
            >>> _ = alice.pay(bob.address, "12.50", memo="lunch")
            >>> [(payment.amount, payment.memo) for payment in bob.sync().received]
            [(Decimal('12.50'), 'lunch')]
        """
        return self._call(self._native.sync(), SyncReport)

    @operation
    def rescan(self) -> Call[SyncReport]:
        """Reads every log again from its start, and adds whatever the wallet lacks."""
        return self._call(self._native.rescan(), SyncReport)

    @operation
    def request(
        self, amount: AmountLike | None = None, *, memo: str | None = None, direct: bool = False
    ) -> Call[PaymentRequest]:
        """A request to be paid at this wallet's address.

        If it is `direct`, `look_up` finds its payment without reading the logs, and whoever sees the request
        can tell which transfer paid it.

        Example:
            >>> request = bob.request("12.50", memo="order 17")
            >>> sent = alice.pay(request.uri)
            >>> sent.to == bob.address, sent.amount, sent.memo
            (True, Decimal('12.50'), 'order 17')
        """
        return self._call(self._native.request(optional_amount(amount), memo, bool(direct)), PaymentRequest)

    @operation
    def escrow_request(
        self, amount: AmountLike | None = None, *, memo: str | None = None
    ) -> Call[PaymentRequest]:
        """Like `request`, for a payment into escrow. It lets this wallet refund without the arbiter."""
        return self._call(self._native.escrow_request(optional_amount(amount), memo), PaymentRequest)

    @operation
    def open_escrow(
        self,
        to: str | PaymentRequest,
        amount: AmountLike | None = None,
        *,
        arbiter: str,
        terms: bytes | None = None,
        key: str | None = None,
    ) -> Call[Escrow]:
        """Puts a payment into escrow. Look at the status, as after `pay`.

        Args:
            to: An address, or a request. Only one from `escrow_request` lets the payee refund.
            amount: How much, unless the request says.
            arbiter: The key of an arbiter whom both parties trust.
            terms: What was agreed. The contract holds its hash; by default, that of the request's memo.
            key: As for `pay`.

        Example:
            >>> with paxpay.Arbiter.create(net.network, folder / "arbiter.key") as arbiter:
            ...     bob.accept_arbiter(arbiter.key)
            ...     contract = alice.open_escrow(bob.escrow_request(30, memo="a lamp"), arbiter=arbiter.key)
            >>> print(bob.escrow(contract.text).state, alice.balance().in_escrow)
            funded 30.00
            >>> verdict = alice.release_escrow(contract.id)
            >>> print(bob.claim_escrow(contract.text, verdict).state, bob.balance().available)
            paid 30.00
        """
        order = order_of(Payment(to, amount, key=key))
        return self._call(self._native.open_escrow(order, arbiter, terms), Escrow)

    @operation
    def escrow(self, contract: str, *, offline: bool = False) -> Call[Escrow]:
        """The state of a contract, given its text or its id. The wallet syncs first, unless `offline`."""
        return self._call(self._native.escrow(contract, bool(offline)), Escrow)

    @operation
    def accept_arbiter(self, key: str) -> Call[None]:
        """Trusts an arbiter for sales. A contract that pays this wallet under any other is ``doubtful``."""
        return self._call_without_result(self._native.accept_arbiter(key))

    @operation
    def reject_arbiter(self, key: str) -> Call[None]:
        """Undoes `accept_arbiter`."""
        return self._call_without_result(self._native.reject_arbiter(key))

    @operation
    def escrows(self) -> Call[list[Escrow]]:
        """Every contract that this wallet is party to, as of the last sync."""
        return self._call(self._native.escrows(), list[Escrow])

    @operation
    def release_escrow(self, contract: str) -> Call[str]:
        """As the payer, gives up the money for good. Returns the verdict for the payee's `claim_escrow`."""
        return self._call(self._native.release_escrow(contract), str)

    @operation
    def refund_escrow(self, contract: str) -> Call[str]:
        """As the payee, gives up the money for good. Returns the verdict for the payer's `claim_escrow`."""
        return self._call(self._native.refund_escrow(contract), str)

    @operation
    def claim_escrow(self, contract: str, verdict: str) -> Call[Escrow]:
        """Takes the money of a contract that `verdict` gives to this wallet. A repeat is safe."""
        return self._call(self._native.claim_escrow(contract, verdict), Escrow)

    @operation
    def look_up(self, request: PaymentRequest | str) -> Call[list[Incoming]]:
        """Credits the payments of a direct request, and returns them all. Check their amounts."""
        return self._call(self._native.look_up(str(request)), list[Incoming])

    @operation
    def receive(self, token: str) -> Call[Receipt]:
        """Credits a payment from its `Sent.token` or its proof of payment, offline."""
        return self._call(self._native.receive(token), Receipt)

    @operation
    def balance(self) -> Call[Balance]:
        """The balance as of the last sync. Call `sync` first to count payments that have arrived since.

        Example:
            >>> _ = alice.pay(bob.address, "12.50")
            >>> _ = bob.sync()
            >>> alice.balance().available, bob.balance().available
            (Decimal('87.50'), Decimal('12.50'))
        """
        return self._call(self._native.balance(), Balance)

    @operation
    def allowance(self) -> Call[Allowance]:
        """The account's limits, and what is left of them."""
        return self._call(self._native.allowance(), Allowance)

    @operation
    def history(self) -> Call[list[HistoryEntry]]:
        """Every payment, oldest first, as of the last sync.

        Example:
            >>> _ = alice.pay(bob.address, "12.50")
            >>> for entry in alice.history():
            ...     print(entry.direction, entry.amount, entry.status)
            received 100.00 confirmed
            paid 12.50 confirmed
        """
        return self._call(self._native.history(), list[HistoryEntry])

    @operation
    def history_page(self, limit: int = 50, *, before: int | None = None) -> Call[HistoryPage]:
        """The last `limit` payments, up to 10,000. For the page before, pass its `earlier` as `before`."""
        cursor = None if before is None else unsigned("before", before, 64)
        return self._call(self._native.history_page(cursor, unsigned("limit", limit, 32)), HistoryPage)

    @operation
    def history_csv(self) -> Call[str]:
        """The history as CSV that is safe to open in a spreadsheet. For Excel, save it as ``utf-8-sig``."""
        return self._call(self._native.history_csv(), str)

    @operation
    def status(self, id: str) -> Call[TransferReport]:
        """Where a transfer stands, as of the last sync, with its tokens."""
        return self._call(self._native.status(id), TransferReport)

    @operation
    def proof_of_payment(self, id: str, output: int = 0) -> Call[str]:
        """A proof that shows anyone the payee, amount and memo of payment number `output` of a transfer.

        Example:
            >>> sent = alice.pay(bob.address, "12.50", memo="lunch")
            >>> shown = paxpay.Auditor(net.network).verify_payment(alice.proof_of_payment(sent.id))
            >>> shown.to == bob.address, shown.amount, shown.memo
            (True, Decimal('12.50'), 'lunch')
        """
        return self._call(self._native.proof_of_payment(id, unsigned("output", output, 8)), str)

    @operation
    def waiver_request(self, id: str) -> Call[str]:
        """The text that `Regulator.waive` needs for a held transfer. It shows sender, payees and amounts."""
        return self._call(self._native.waiver_request(id), str)

    @operation
    def prove(self, statement: str, *, challenge: str, generation: int | None = None) -> Call[str]:
        """Proves a statement about the whole history, such as ``sum(paid) <= 500``, for `Auditor.verify`.

        The statement ``disclose`` shows every entry. Any other shows only that it holds, and roughly how
        many entries there are. A statement may end in ``in 2031-04`` or ``in 2031-01..2031-12``. With
        `generation`, it is about that generation of the account alone.

        Example:
            >>> _ = alice.pay(bob.address, "12.50")
            >>> proof = alice.prove("sum(paid) <= 500", challenge="audit-7")
            >>> paxpay.Auditor(net.network).verify(proof, challenge="audit-7").proved
            ['the sum of its payments is at most 500.00 EUR']
        """
        job = self._native.prove(statement, challenge, unsigned("generation", generation, 32))
        return self._call(job, str)

    def __repr__(self) -> str:
        try:
            return f"<Wallet {str(self.folder)!r}{' watch-only' if self.is_watch_only else ''}>"
        except (ClosedError, ForkedError) as unusable:
            return f"<Wallet {unusable.code}>"


class Wallet(WalletBase, Closing):
    """A wallet: a folder with one encrypted database, which the command line can use too.

    Any number of threads and processes may share a wallet, and their calls take turns. Wherever a call takes
    an id that the wallet knows, the first four or more digits are enough.
    """

    @property
    def network(self) -> Network:
        """The network that this wallet belongs to."""
        return Network._wrap(self._native.network(), self._context)

    def events(self, cursor: int = 0) -> Iterator[Incoming]:
        """Yields every incoming payment after `cursor`, in order, until the wallet is closed.

        Save each payment's cursor together with whatever your program does about the payment, and pass the
        last saved cursor after a restart. No payment is then lost or repeated. A cursor from another wallet
        folder is refused.

        There is no need to call `sync`. The iterator follows the logs, on one download for all the wallets of
        the process, and waits out an outage.

        Example:
            >>> _ = alice.pay(bob.address, 1, memo="first")
            >>> handled = next(bob.events())
            >>> _ = alice.pay(bob.address, 2, memo="second")
            >>> handled.memo, next(bob.events(handled.cursor)).memo
            ('first', 'second')
        """
        return _follow(self._next_event, cursor)

    def activity(self, cursor: int = 0) -> Iterator[Event]:
        """Like `events`, with each change of an invoice beside the payments, expiry and refunds included.

        Example:
            >>> _ = bob.cancel_invoice(bob.create_invoice(3, order_id="17").id)
            >>> event = next(bob.activity())
            >>> event.type, event.invoice.order_id
            ('invoice.cancelled', '17')
        """
        return _follow(self._next_activity, cursor)


def _follow(next_after: Callable[[int], Call[E | None]], cursor: int) -> Iterator[E]:
    while True:
        try:
            event = next_after(cursor).block()
        except UnavailableError:
            log.warning(OUTAGE_WARNING)
            continue
        except ClosedError:
            return
        if event is not None:
            cursor = event.cursor
            yield event
