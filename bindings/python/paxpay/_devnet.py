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
from ._regulator import Regulator
from ._styles import Closing, operation
from ._wallet import Wallet, WalletBase
from .errors import ClosedError, ForkedError

W = TypeVar("W", bound=WalletBase)


class DevnetBase(Handle[None]):
    """The members of both `paxpay.Devnet` and `paxpay.aio.Devnet`."""

    PASSPHRASE: ClassVar[str] = _native.DEVNET_PASSPHRASE
    """The passphrase of the wallets that it makes."""

    def __init__(
        self,
        *,
        validators: int = 4,
        plain: bool = False,
        asset: str = "EUR",
        decimals: int = 2,
        simulated_proofs: bool = False,
        **options: Unpack[Options],
    ) -> None:
        """Chooses what it is like. The first start on a machine spends minutes on keys.

        Args:
            validators: The size of the committee.
            plain: No registration, limits or sanctions.
            asset: The asset's code.
            decimals: The asset's decimals.
            simulated_proofs: Forge transfers' proofs in milliseconds. Validators still verify them.
            options: As for `Network.open`.
        """
        self._context = Context(options)
        self._wallets: weakref.WeakSet[WalletBase] = weakref.WeakSet()
        size, decimals = (
            unsigned("number of validators", validators, 16),
            unsigned("number of decimals", decimals, 8),
        )
        self._launch = functools.partial(
            _native.Devnet.start, size, plain, asset, decimals, simulated_proofs, self._context.settings
        )
        self._on_init()

    def _on_init(self) -> None:
        """The blocking devnet starts here."""

    def _start(self) -> Call[None]:
        return Call(self._launch(), self._context, functools.partial(setattr, self._context, "devnet"))

    @property
    def _running(self) -> _native.Devnet:
        if self._context.devnet is None:
            raise ClosedError("the devnet has not been started; use `async with`")
        return self._context.devnet

    def _adopt(self, kind: type[W], job: _native.Job) -> Call[W]:
        def adopt(native: _native.Wallet) -> W:
            wallet = kind._around(native, self._context)
            self._wallets.add(wallet)
            return wallet

        return Call(job, self._context, adopt)

    def _closing(self) -> list[Call[None]]:
        return [self._do(wallet._native.close()) for wallet in list(self._wallets)]

    @property
    def folder(self) -> Path:
        """Its temporary folder, which holds the network file, the keys and its wallets."""
        return self._running.folder()

    def stop_validator(self, number: int) -> None:
        """Makes a validator, counted from 1, refuse every connection."""
        self._running.stop_validator(unsigned("validator's number", number, 16))

    def stall_validator(self, number: int) -> None:
        """Makes a validator miss the transfers sent to it. It answers all else, and still reads its peers."""
        self._running.stall_validator(unsigned("validator's number", number, 16))

    def start_validator(self, number: int) -> None:
        """Brings a stopped or stalled validator back, with its store."""
        self._running.start_validator(unsigned("validator's number", number, 16))

    @operation
    def fund(self, wallet: WalletBase, amount: AmountLike) -> Call[None]:
        """Mints one coin for a wallet, and has it sync."""
        return self._do(self._running.fund(wallet._native, amount_text(amount)))

    def __repr__(self) -> str:
        try:
            return f"<Devnet {str(self.folder)!r}>"
        except (ClosedError, ForkedError) as unusable:
            return f"<Devnet {unusable.code}>"


class Devnet(DevnetBase, Closing):
    """A whole network in this process, with real proofs. Its keys are public: it is for trials only."""

    def _on_init(self) -> None:
        self._start().block()

    def close(self) -> None:
        """Closes the wallets that it made, and deletes its folder. A repeat does nothing."""
        for closing in self._closing():
            closing.block()
        self._do(self._running.close()).block()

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

    @operation
    def wallet(self, *, funds: AmountLike | None = None) -> Call[Wallet]:
        """A new wallet that holds `funds`, registered in tier 0 if the network is regulated."""
        return self._adopt(Wallet, self._running.wallet(optional_amount(funds)))

    @operation
    def open_wallet(self, folder: StrPath, *, passphrase: str = DevnetBase.PASSPHRASE) -> Call[Wallet]:
        """Opens one of its wallets again. `Wallet.open` cannot, since a devnet is on no socket."""
        return self._adopt(Wallet, self._running.open_wallet(folder, passphrase))
