"""A network file, and the means to reach its validators."""

from typing import Self, Unpack

from . import _native
from ._calls import Call, Handle
from ._inputs import StrPath
from ._options import Context, Options
from ._styles import Blocking, opener, operation
from .errors import ForkedError
from .records import Fault, Health


class NetworkBase(Handle[_native.Network]):
    """The members of both `paxpay.Network` and `paxpay.aio.Network`."""

    @property
    def id(self) -> str:
        """The hash of the network's genesis."""
        return self._native.id()

    @property
    def asset(self) -> str:
        """The asset's code, such as ``EUR``."""
        return self._native.asset()

    @property
    def decimals(self) -> int:
        """How many decimals amounts have."""
        return self._native.decimals()

    @property
    def is_regulated(self) -> bool:
        """Whether wallets must register, and limits and sanctions apply."""
        return self._native.is_regulated()

    @property
    def version(self) -> int:
        """The version of the latest network file that this object has seen."""
        return self._native.version()

    @property
    def text(self) -> str:
        """The text of the latest network file that this object has seen."""
        return self._native.text()

    @opener
    @classmethod
    def open(cls, path: StrPath, **options: Unpack[Options]) -> Call[Self]:
        """Reads a network file. Proving keys are looked for in ``keys`` beside it, or else fetched."""
        context = Context(options)
        return cls._opening(_native.Network.open(path, context.settings), context)

    @opener
    @classmethod
    def from_text(cls, text: str, **options: Unpack[Options]) -> Call[Self]:
        """Like `open`, given the text of a network file."""
        context = Context(options)
        return cls._opening(_native.Network.from_text(text, context.settings), context)

    @operation
    def health(self) -> Call[Health]:
        """Asks each validator once for its state, and waits for up to a quarter of the timeout.

        Example:
            >>> health = net.network.health()
            >>> health.healthy, health.quorum, health.spare
            (True, 3, 1)
        """
        return self._call(self._native.health(), Health)

    @operation
    def update(self, text: str) -> Call[None]:
        """Moves on to a later version of the network file. An earlier one changes nothing."""
        return self._call_without_result(self._native.update(text))

    @operation
    def fetch_update(self) -> Call[None]:
        """Asks a quorum of validators for a later network file. Any other call does so too."""
        return self._call_without_result(self._native.fetch_update())

    @operation
    def publish_update(self, text: str) -> Call[list[Fault]]:
        """Sends out a later file, signed by a quorum. Returns the validators that did not take it."""
        return self._call(self._native.publish_update(text), list[Fault])

    def __repr__(self) -> str:
        try:
            return f"<Network {self.id[:12]} {self.asset} {'regulated' if self.is_regulated else 'plain'}>"
        except ForkedError:
            return "<Network forked>"


def native_network(network: NetworkBase) -> _native.Network:
    if not isinstance(network, NetworkBase):
        raise TypeError(f"the network comes from Network.open, and is no {type(network).__name__}")
    return network._native


class Network(NetworkBase, Blocking):
    """A network file, and the connections to its validators, which are made only when they are needed."""
