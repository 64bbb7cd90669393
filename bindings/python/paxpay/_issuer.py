"""The issuer."""

import json
import os
from collections.abc import Iterable
from typing import Self

from . import _native
from ._calls import Call, Handle, blocking
from ._closing import Closing
from ._inputs import AmountLike, Row, StrPath, amount_text, orders_or_file
from ._network import NetworkBase, native_network
from .records import Payout, Redemption, Sent, Supply


class Issuer(Handle[_native.Issuer], Closing):
    """The holder of the issuer's key: mints, pays out redemptions, and totals the supply."""

    @classmethod
    @blocking
    def open(cls, network: NetworkBase, key_file: StrPath) -> Call[Self]:
        """Reads the key file. What has been settled is kept beside it, in a file that ends in ``.db``."""
        return cls._opening(_native.Issuer.open(native_network(network), key_file), network._context)

    @staticmethod
    @blocking
    def replace_key(network: NetworkBase, key_file: StrPath) -> Call[str]:
        """Adds a new secret to the key file, and returns its public keys for an update of the network."""
        return Call(
            _native.Issuer.replace_key(native_network(network), key_file), network._context, json.loads
        )

    @blocking
    def close(self) -> Call[None]:
        """Lets go of the key and the register. A repeat does nothing."""
        return self._do(self._native.close())

    @blocking
    def mint(self, to: str, amount: AmountLike, *, reference: str, repeat_keys: bool = False) -> Call[Sent]:
        """Creates money. The same three arguments never mint twice, so after ``pending``, call again.

        A reference that was the key of a row in a named run is refused, unless `repeat_keys` allows it.
        """
        return self._call(self._native.mint(to, amount_text(amount), reference, repeat_keys), Sent)

    @blocking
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
    ) -> Call[Payout]:
        """Mints rows as `Wallet.pay_many` pays them. A row's key is its reference; memos are not sent.

        A key that was minted outside this run stops them all, unless `repeat_keys` allows it.
        """
        orders = orders_or_file(rows, columns, sheet)
        return self._call(self._native.mint_many(orders, run, dry_run, repeat_keys, allow_edits), Payout)

    @blocking
    def redemptions(self) -> Call[list[Redemption]]:
        """Every final redemption, oldest first."""
        return self._call(self._native.redemptions(), list[Redemption])

    @blocking
    def settle(self, id: str, *, known_unpaid: bool = False) -> Call[Redemption]:
        """Claims a redemption for paying out. It succeeds once per id: pay only after it has.

        After an interruption, `redemptions` says whether the claim was made. A redemption that is older than
        the register needs `known_unpaid`: pass it only if other books show that it was never paid out.
        """
        return self._call(self._native.settle(id, known_unpaid), Redemption)

    @blocking
    def supply(self) -> Call[Supply]:
        """Totals the supply from the logs."""
        return self._call(self._native.supply(), Supply)
