"""The classes of `paxpay` under asyncio: the same methods and arguments, as coroutines.

Cancelling a call loses nothing, just as Ctrl-C does not. Records and exceptions are those of `paxpay`.
"""

from collections.abc import AsyncIterator
from typing import Self

from . import _arbiter, _auditor, _devnet, _issuer, _network, _regulator, _wallet
from ._inputs import AmountLike, StrPath, optional_amount
from ._options import log
from ._styles import Async, AsyncClosing
from .errors import ClosedError, UnavailableError
from .records import Incoming

__all__ = ["Arbiter", "Auditor", "Devnet", "Issuer", "Network", "Regulator", "Wallet"]


class Network(_network.NetworkBase, Async):
    """`paxpay.Network` under asyncio."""


class Wallet(_wallet.WalletBase, AsyncClosing):
    """`paxpay.Wallet` under asyncio."""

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


class Issuer(_issuer.IssuerBase, AsyncClosing):
    """`paxpay.Issuer` under asyncio."""


class Regulator(_regulator.RegulatorBase, AsyncClosing):
    """`paxpay.Regulator` under asyncio."""


class Arbiter(_arbiter.ArbiterBase, AsyncClosing):
    """`paxpay.Arbiter` under asyncio."""


class Auditor(_auditor.AuditorBase, Async):
    """`paxpay.Auditor` under asyncio."""


class Devnet(_devnet.DevnetBase, AsyncClosing):
    """`paxpay.Devnet` under asyncio. ``async with`` starts it."""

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
