"""The classes of `paxpay` under asyncio: the same methods and arguments, as coroutines.

Cancelling a call loses nothing, just as Ctrl-C does not. Records and exceptions are those of `paxpay`.
"""

from collections.abc import AsyncIterator
from typing import Self

from . import _arbiter, _auditor, _devnet, _issuer, _native, _network, _regulator, _wallet
from ._calls import Handle, awaitable, awaitable_function, opener
from ._closing import AsyncClosing
from ._inputs import AmountLike, StrPath, optional_amount
from ._options import log
from .errors import ClosedError, UnavailableError
from .records import Incoming

__all__ = ["Arbiter", "Auditor", "Devnet", "Issuer", "Network", "Regulator", "Wallet"]


class Network(_network.NetworkBase):
    """`paxpay.Network` under asyncio."""

    open = opener(_network.Network.open)
    from_text = opener(_network.Network.from_text)
    health = awaitable(_network.Network.health)
    update = awaitable(_network.Network.update)
    fetch_update = awaitable(_network.Network.fetch_update)
    publish_update = awaitable(_network.Network.publish_update)


class Wallet(_wallet.WalletBase, AsyncClosing):
    """`paxpay.Wallet` under asyncio."""

    create = opener(_wallet.Wallet.create)
    open = opener(_wallet.Wallet.open)
    restore = opener(_wallet.Wallet.restore)
    watch = opener(_wallet.Wallet.watch)
    close = awaitable(_wallet.Wallet.close)
    flush = awaitable(_wallet.Wallet.flush)
    phrase = awaitable(_wallet.Wallet.phrase)
    viewing_key = awaitable(_wallet.Wallet.viewing_key)
    change_passphrase = awaitable(_wallet.Wallet.change_passphrase)
    update_network = awaitable(_wallet.Wallet.update_network)
    register = awaitable(_wallet.Wallet.register)
    pay = awaitable(_wallet.Wallet.pay)
    prepare = awaitable(_wallet.Wallet.prepare)
    plan = awaitable(_wallet.Wallet.plan)
    plan_redemption = awaitable(_wallet.Wallet.plan_redemption)
    execute = awaitable(_wallet.Wallet.execute)
    pay_many = awaitable(_wallet.Wallet.pay_many)
    redeem = awaitable(_wallet.Wallet.redeem)
    refund = awaitable(_wallet.Wallet.refund)
    redemptions = awaitable(_wallet.Wallet.redemptions)
    create_invoice = awaitable(_wallet.Wallet.create_invoice)
    invoice = awaitable(_wallet.Wallet.invoice)
    invoices = awaitable(_wallet.Wallet.invoices)
    check_invoice = awaitable(_wallet.Wallet.check_invoice)
    wait_for_invoice = awaitable(_wallet.Wallet.wait_for_invoice)
    statement = awaitable(_wallet.Wallet.statement)
    statement_csv = awaitable(_wallet.Wallet.statement_csv)
    since_last_sync = awaitable(_wallet.Wallet.since_last_sync)
    add_contact = awaitable(_wallet.Wallet.add_contact)
    remove_contact = awaitable(_wallet.Wallet.remove_contact)
    contacts = awaitable(_wallet.Wallet.contacts)
    consolidate = awaitable(_wallet.Wallet.consolidate)
    resume = awaitable(_wallet.Wallet.resume)
    sync = awaitable(_wallet.Wallet.sync)
    rescan = awaitable(_wallet.Wallet.rescan)
    request = awaitable(_wallet.Wallet.request)
    look_up = awaitable(_wallet.Wallet.look_up)
    escrow_request = awaitable(_wallet.Wallet.escrow_request)
    open_escrow = awaitable(_wallet.Wallet.open_escrow)
    escrow = awaitable(_wallet.Wallet.escrow)
    accept_arbiter = awaitable(_wallet.Wallet.accept_arbiter)
    reject_arbiter = awaitable(_wallet.Wallet.reject_arbiter)
    reopening_request = awaitable(_wallet.Wallet.reopening_request)
    whole_balance = awaitable(_wallet.Wallet.whole_balance)
    escrows = awaitable(_wallet.Wallet.escrows)
    release_escrow = awaitable(_wallet.Wallet.release_escrow)
    refund_escrow = awaitable(_wallet.Wallet.refund_escrow)
    claim_escrow = awaitable(_wallet.Wallet.claim_escrow)
    receive = awaitable(_wallet.Wallet.receive)
    balance = awaitable(_wallet.Wallet.balance)
    allowance = awaitable(_wallet.Wallet.allowance)
    history = awaitable(_wallet.Wallet.history)
    history_page = awaitable(_wallet.Wallet.history_page)
    history_csv = awaitable(_wallet.Wallet.history_csv)
    status = awaitable(_wallet.Wallet.status)
    proof_of_payment = awaitable(_wallet.Wallet.proof_of_payment)
    waiver_request = awaitable(_wallet.Wallet.waiver_request)
    prove = awaitable(_wallet.Wallet.prove)

    @property
    def network(self) -> Network:
        """The network that it belongs to."""
        return Network._around(self._native.network(), self._context)

    async def events(self, cursor: int = 0) -> AsyncIterator[Incoming]:
        """`paxpay.Wallet.events`, for ``async for``."""
        while True:
            try:
                payment = await self._next_event(cursor).finish()
            except UnavailableError:
                log.warning(_wallet.OUTAGE)
                continue
            except ClosedError:
                return
            if payment is not None:
                cursor = payment.cursor
                yield payment


class Issuer(Handle[_native.Issuer], AsyncClosing):
    """`paxpay.Issuer` under asyncio."""

    open = opener(_issuer.Issuer.open)
    replace_key = staticmethod(awaitable_function(_issuer.Issuer.replace_key))
    close = awaitable(_issuer.Issuer.close)
    mint = awaitable(_issuer.Issuer.mint)
    mint_many = awaitable(_issuer.Issuer.mint_many)
    redemptions = awaitable(_issuer.Issuer.redemptions)
    settle = awaitable(_issuer.Issuer.settle)
    settle_many = awaitable(_issuer.Issuer.settle_many)
    reject = awaitable(_issuer.Issuer.reject)
    journal = awaitable(_issuer.Issuer.journal)
    journal_csv = awaitable(_issuer.Issuer.journal_csv)
    supply = awaitable(_issuer.Issuer.supply)


class Regulator(_regulator.RegulatorBase, AsyncClosing):
    """`paxpay.Regulator` under asyncio."""

    open = opener(_regulator.Regulator.open)
    replace_key = staticmethod(awaitable_function(_regulator.Regulator.replace_key))
    close = awaitable(_regulator.Regulator.close)
    attest = awaitable(_regulator.Regulator.attest)
    attest_many = awaitable(_regulator.Regulator.attest_many)
    account_of = awaitable(_regulator.Regulator.account_of)
    account_behind = awaitable(_regulator.Regulator.account_behind)
    account_at = awaitable(_regulator.Regulator.account_at)
    sanction_person = awaitable(_regulator.Regulator.sanction_person)
    free_person = awaitable(_regulator.Regulator.free_person)
    journal = awaitable(_regulator.Regulator.journal)
    journal_csv = awaitable(_regulator.Regulator.journal_csv)
    reopen = awaitable(_regulator.Regulator.reopen)
    retire = awaitable(_regulator.Regulator.retire)
    close_addresses = awaitable(_regulator.Regulator.close_addresses)
    open_addresses = awaitable(_regulator.Regulator.open_addresses)
    accounts = awaitable(_regulator.Regulator.accounts)
    set_limits = awaitable(_regulator.Regulator.set_limits)
    set_period = awaitable(_regulator.Regulator.set_period)
    add_sanctions = awaitable(_regulator.Regulator.add_sanctions)
    remove_sanctions = awaitable(_regulator.Regulator.remove_sanctions)
    replace_sanctions = awaitable(_regulator.Regulator.replace_sanctions)
    import_sanctions = awaitable(_regulator.Regulator.import_sanctions)
    renew_policy = awaitable(_regulator.Regulator.renew_policy)
    policy = awaitable(_regulator.Regulator.policy)
    policy_status = awaitable(_regulator.Regulator.policy_status)
    policy_diff = awaitable(_regulator.Regulator.policy_diff)
    review_waiver = awaitable(_regulator.Regulator.review_waiver)
    waive = awaitable(_regulator.Regulator.waive)


class Arbiter(_arbiter.ArbiterBase, AsyncClosing):
    """`paxpay.Arbiter` under asyncio."""

    create = opener(_arbiter.Arbiter.create)
    open = opener(_arbiter.Arbiter.open)
    close = awaitable(_arbiter.Arbiter.close)
    review = awaitable(_arbiter.Arbiter.review)
    decide = awaitable(_arbiter.Arbiter.decide)
    decisions = awaitable(_arbiter.Arbiter.decisions)


class Auditor(_auditor.AuditorBase):
    """`paxpay.Auditor` under asyncio."""

    verify = awaitable(_auditor.Auditor.verify)
    verify_payment = awaitable(_auditor.Auditor.verify_payment)
    fingerprint = awaitable(_auditor.Auditor.fingerprint)


class Devnet(_devnet.DevnetBase, AsyncClosing):
    """`paxpay.Devnet` under asyncio. ``async with`` starts it."""

    fund = awaitable(_devnet.Devnet.fund)

    async def __aenter__(self) -> Self:
        if self._context.devnet is None:
            await self._start().finish()
        return self

    async def close(self) -> None:
        """Closes the wallets that it made, and deletes its folder. A repeat does nothing."""
        for closing in self._closing():
            await closing.finish()
        await self._do(self._running.close()).finish()

    @property
    def network(self) -> Network:
        """The network, for `Wallet.create`, `Wallet.restore` and `Auditor`."""
        return Network._around(self._running.network(), self._context)

    @property
    def issuer(self) -> Issuer:
        """Its issuer."""
        return Issuer._around(self._running.issuer(), self._context)

    @property
    def regulator(self) -> Regulator:
        """Its regulator. A plain network has none."""
        return Regulator._around(self._running.regulator(), self._context)

    async def wallet(self, *, funds: AmountLike | None = None) -> Wallet:
        """A new wallet that holds `funds`, registered in tier 0 if the network is regulated."""
        return await self._adopt(Wallet, self._running.wallet(optional_amount(funds))).finish()

    async def open_wallet(
        self, folder: StrPath, *, passphrase: str = _devnet.DevnetBase.PASSPHRASE
    ) -> Wallet:
        """Opens one of its wallets again. `Wallet.open` cannot, since a devnet is on no socket."""
        return await self._adopt(Wallet, self._running.open_wallet(folder, passphrase)).finish()
