"""The pool that backs a network on a chain."""

from . import _native
from ._calls import Call, Handle
from ._inputs import AmountLike, StrPath, amount_text
from ._network import NetworkBase, native_network
from ._styles import Blocking, operation
from .chain import ChainCall, Due, PoolStatus, Relayed


class PoolBase(Handle[_native.Pool]):
    """The members of both `paxpay.Pool` and `paxpay.aio.Pool`."""

    def __init__(self, network: NetworkBase, url: str) -> None:
        """The network's pool, as the chain node at `url` shows it."""
        self._native, self._context = _native.Pool(native_network(network), url), network._context

    @operation
    def status(self) -> Call[PoolStatus]:
        """Sets the pool's balance against the supply and what is in flight.

        Raises:
            ShortfallError: The pool holds less than it owes.
        """
        return self._call(self._native.status(), PoolStatus)

    @operation
    def due(self, *, min_fee: AmountLike = 0) -> Call[list[Due]]:
        """The calls that the pool is waiting for. After a change of committee, the handover comes first."""
        return self._call(self._native.due(amount_text(min_fee)), list[Due])

    @operation
    def submit(self, gas_key_file: StrPath, *, min_fee: AmountLike = 0) -> Call[list[Relayed]]:
        """Makes every call that is due. The key in that file pays the gas, and earns the fees."""
        return self._call(self._native.submit(gas_key_file, amount_text(min_fee)), list[Relayed])

    @operation
    def refund(self, data: str, *, depositor: str) -> Call[ChainCall]:
        """The next call towards getting back a deposit that no wallet can mint: `cancel`, then `refund`."""
        return self._call(self._native.refund(depositor, data), ChainCall)


class Pool(PoolBase, Blocking):
    """Checks and relays for the pool of a pooled network."""
