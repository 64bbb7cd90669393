"""A throwaway network in this process."""

import functools
import weakref
from pathlib import Path
from typing import ClassVar, TypeVar, Unpack

from . import _native
from ._calls import Call, Handle
from ._inputs import AmountLike, StrPath, amount_text, optional_amount, unsigned
from ._issuer import Issuer
from ._network import Network
from ._options import Context, Options
from ._pool import Pool
from ._regulator import Regulator
from ._styles import Closing, operation
from ._wallet import Wallet, WalletBase
from .chain import ChainCall
from .errors import ClosedError, ForkedError

W = TypeVar("W", bound=WalletBase)


class DevnetBase(Handle[None]):
    """The members of both `paxpay.Devnet` and `paxpay.aio.Devnet`."""

    PASSPHRASE: ClassVar[str] = _native.DEVNET_PASSPHRASE
    """The passphrase of the wallets that `wallet` makes."""

    def __init__(
        self,
        *,
        validators: int = 4,
        plain: bool = False,
        asset: str = "EUR",
        decimals: int = 2,
        simulated_proofs: bool = False,
        pooled: bool = False,
        **options: Unpack[Options],
    ) -> None:
        """Configures the network. The first start on a machine takes minutes, to make the proving keys.

        Args:
            validators: The size of the committee.
            plain: Leave out the regulator, and so registration, limits and sanctions.
            asset: The asset's code.
            decimals: The asset's decimals.
            simulated_proofs: Forge transfers' proofs in milliseconds. Validators still verify them.
            pooled: Back the money by a pool on a chain in memory, in place of an issuer.
            options: As for `Network.open`.
        """
        self._context = Context(options)
        self._wallets: weakref.WeakSet[WalletBase] = weakref.WeakSet()
        size, decimals = (
            unsigned("number of validators", validators, 16),
            unsigned("number of decimals", decimals, 8),
        )
        self._start_job = functools.partial(
            _native.Devnet.start,
            size,
            plain,
            asset,
            decimals,
            simulated_proofs,
            pooled,
            self._context.settings,
        )
        self._on_init()

    def _on_init(self) -> None:
        """Lets the blocking devnet start in `__init__`. The asyncio one has to wait for ``async with``."""

    def _start(self) -> Call[None]:
        return Call(self._start_job(), self._context, functools.partial(setattr, self._context, "devnet"))

    @property
    def _native_devnet(self) -> _native.Devnet:
        if self._context.devnet is None:
            raise ClosedError("the devnet has not been started; use `async with`")
        return self._context.devnet

    def _opening_wallet(self, kind: type[W], job: _native.Job) -> Call[W]:
        """The call for a job that returns a wallet. The devnet remembers the wallet, to close it later."""

        def adopt(native: _native.Wallet) -> W:
            wallet = kind._wrap(native, self._context)
            self._wallets.add(wallet)
            return wallet

        return Call(job, self._context, adopt)

    def _close_wallets(self) -> list[Call[None]]:
        return [self._call_without_result(wallet._native.close()) for wallet in list(self._wallets)]

    @property
    def folder(self) -> Path:
        """The temporary folder that holds the devnet's network file, keys and wallets."""
        return self._native_devnet.folder()

    def stop_validator(self, number: int) -> None:
        """Makes a validator, counted from 1, refuse every connection."""
        self._native_devnet.stop_validator(unsigned("validator's number", number, 16))

    def stall_validator(self, number: int) -> None:
        """Makes a validator miss the transfers sent to it. It still answers queries and reads its peers."""
        self._native_devnet.stall_validator(unsigned("validator's number", number, 16))

    def start_validator(self, number: int) -> None:
        """Brings a stopped or stalled validator back, with its store."""
        self._native_devnet.start_validator(unsigned("validator's number", number, 16))

    def send_call(self, sender: str, call: ChainCall) -> None:
        """Makes a call on a pooled devnet's chain, as a chain wallet would, and makes it final."""
        self._native_devnet.send_call(sender, call.to, list(bytes.fromhex(call.data.removeprefix("0x"))))

    @operation
    def fund(self, wallet: WalletBase, amount: AmountLike) -> Call[None]:
        """Mints one coin for a wallet, and syncs the wallet.

        Example:
            >>> net.fund(bob, "25.00")
            >>> bob.balance().available
            Decimal('25.00')
        """
        return self._call_without_result(self._native_devnet.fund(wallet._native, amount_text(amount)))

    def __repr__(self) -> str:
        try:
            return f"<Devnet {str(self.folder)!r}>"
        except (ClosedError, ForkedError) as unusable:
            return f"<Devnet {unusable.code}>"


class Devnet(DevnetBase, Closing):
    """A whole network inside this process. Its keys are public, so it is only for tests and trials.

    Example:
        >>> with paxpay.Devnet(asset="JPY", decimals=0, simulated_proofs=True) as net:
        ...     payer, payee = net.wallet(funds=500), net.wallet()
        ...     net.stop_validator(1)
        ...     print(payer.pay(payee.address, 200).status, payer.balance().available)
        confirmed 300
    """

    def _on_init(self) -> None:
        self._start().block()

    def close(self) -> None:
        """Closes the devnet's wallets, and deletes its folder. Closing twice is harmless."""
        for closing in self._close_wallets():
            closing.block()
        self._call_without_result(self._native_devnet.close()).block()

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

    @operation
    def wallet(self, *, funds: AmountLike | None = None) -> Call[Wallet]:
        """A new wallet that holds `funds`, registered in tier 0 if the network is regulated."""
        return self._opening_wallet(Wallet, self._native_devnet.wallet(optional_amount(funds)))

    @operation
    def open_wallet(self, folder: StrPath, *, passphrase: str = DevnetBase.PASSPHRASE) -> Call[Wallet]:
        """Reopens a wallet. `Wallet.open` would not connect it, since a devnet has no sockets."""
        return self._opening_wallet(Wallet, self._native_devnet.open_wallet(folder, passphrase))
