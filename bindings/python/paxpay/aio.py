"""The classes of `paxpay` under asyncio: the same methods and arguments, as coroutines.

    >>> import asyncio
    >>> from paxpay import aio
    >>> async def main():
    ...     async with aio.Devnet(simulated_proofs=True) as net:
    ...         buyer, shop = await net.wallet(funds=100), await net.wallet()
    ...         await buyer.pay(await shop.request(5, memo="tea"))
    ...         payment = await anext(shop.events())
    ...         print(payment.amount, payment.memo)
    >>> asyncio.run(main())
    5.00 tea

The methods share their docstrings with the blocking ones, so add ``await`` to the calls in their examples.
Cancelling a call is as safe as Ctrl-C. Records and exceptions are those of `paxpay`.
"""

from collections.abc import AsyncIterator, Callable
from typing import Self

from . import _arbiter, _auditor, _devnet, _issuer, _network, _pool, _regulator, _wallet
from ._calls import Call
from ._inputs import AmountLike, StrPath, optional_amount
from ._options import log
from ._styles import Async, AsyncClosing
from .books import Event
from .errors import ClosedError, UnavailableError
from .records import Incoming

__all__ = ["Arbiter", "Auditor", "Devnet", "Issuer", "Network", "Pool", "Regulator", "Wallet"]


class Network(_network.NetworkBase, Async):
    """`paxpay.Network` under asyncio."""


class Wallet(_wallet.WalletBase, AsyncClosing):
    """`paxpay.Wallet` under asyncio."""

    @property
    def network(self) -> Network:
        """The network that this wallet belongs to."""
        return Network._wrap(self._native.network(), self._context)

    def events(self, cursor: int = 0) -> AsyncIterator[Incoming]:
        """`paxpay.Wallet.events`, for ``async for``."""
        return _follow(self._next_event, cursor)

    def activity(self, cursor: int = 0) -> AsyncIterator[Event]:
        """`paxpay.Wallet.activity`, for ``async for``."""
        return _follow(self._next_activity, cursor)


async def _follow(
    next_after: Callable[[int], Call[_wallet.E | None]], cursor: int
) -> AsyncIterator[_wallet.E]:
    while True:
        try:
            event = await next_after(cursor).finish()
        except UnavailableError:
            log.warning(_wallet.OUTAGE_WARNING)
            continue
        except ClosedError:
            return
        if event is not None:
            cursor = event.cursor
            yield event


class Issuer(_issuer.IssuerBase, AsyncClosing):
    """`paxpay.Issuer` under asyncio."""


class Regulator(_regulator.RegulatorBase, AsyncClosing):
    """`paxpay.Regulator` under asyncio."""


class Arbiter(_arbiter.ArbiterBase, AsyncClosing):
    """`paxpay.Arbiter` under asyncio."""


class Auditor(_auditor.AuditorBase, Async):
    """`paxpay.Auditor` under asyncio."""


class Pool(_pool.PoolBase, Async):
    """`paxpay.Pool` under asyncio."""


class Devnet(_devnet.DevnetBase, AsyncClosing):
    """`paxpay.Devnet` under asyncio. ``async with`` starts it."""

    async def __aenter__(self) -> Self:
        if self._context.devnet is None:
            await self._start().finish()
        return self

    async def close(self) -> None:
        """Closes the devnet's wallets, and deletes its folder. Closing twice is harmless."""
        for closing in self._close_wallets():
            await closing.finish()
        await self._call_without_result(self._native_devnet.close()).finish()

    @property
    def network(self) -> Network:
        """The network, for `Wallet.create`, `Wallet.restore` and `Auditor`."""
        return Network._wrap(self._native_devnet.network(), self._context)

    @property
    def issuer(self) -> Issuer:
        """The devnet's issuer."""
        return Issuer._wrap(self._native_devnet.issuer(), self._context)

    @property
    def pool(self) -> Pool:
        """The pool of a pooled devnet. Make its calls with `send_call`."""
        return Pool._wrap(self._native_devnet.pool(), self._context)

    @property
    def regulator(self) -> Regulator:
        """The devnet's regulator. A plain network has none."""
        return Regulator._wrap(self._native_devnet.regulator(), self._context)

    async def wallet(self, *, funds: AmountLike | None = None) -> Wallet:
        """A new wallet that holds `funds`, registered in tier 0 if the network is regulated."""
        return await self._opening_wallet(Wallet, self._native_devnet.wallet(optional_amount(funds))).finish()

    async def open_wallet(
        self, folder: StrPath, *, passphrase: str = _devnet.DevnetBase.PASSPHRASE
    ) -> Wallet:
        """Reopens a wallet. `Wallet.open` would not connect it, since a devnet has no sockets."""
        return await self._opening_wallet(
            Wallet, self._native_devnet.open_wallet(folder, passphrase)
        ).finish()
