"""The arbiter, who decides disputes over escrows."""

from typing import Literal, Self

from . import _native
from ._calls import Call, Handle
from ._inputs import StrPath
from ._network import NetworkBase, native_network
from ._styles import Closing, opener, operation
from .records import Contract, Decision, Party


class ArbiterBase(Handle[_native.Arbiter]):
    """The members of both `paxpay.Arbiter` and `paxpay.aio.Arbiter`."""

    @property
    def key(self) -> str:
        """The public key, which payers name in their contracts."""
        return self._native.key()

    @opener
    @classmethod
    def create(cls, network: NetworkBase, key_file: StrPath) -> Call[Self]:
        """Creates a key file and, beside it, the register: a database of decisions, named ``KEY.db``."""
        return cls._opening(_native.Arbiter.create(native_network(network), key_file), network._context)

    @opener
    @classmethod
    def open(cls, network: NetworkBase, key_file: StrPath, *, new_register: bool = False) -> Call[Self]:
        """Opens a key file and its register. If the register is lost, `new_register` starts an empty one."""
        job = _native.Arbiter.open(native_network(network), key_file, bool(new_register))
        return cls._opening(job, network._context)

    @operation
    def close(self) -> Call[None]:
        """Closes the key file and the register. Closing twice is harmless."""
        return self._call_without_result(self._native.close())

    @operation
    def review(self, contract: str) -> Call[Contract]:
        """Reads a contract's text, which must name this arbiter."""
        return self._call(self._native.review(contract), Contract)

    @operation
    def decide(self, contract: str, *, winner: Party | Literal["payer", "payee"]) -> Call[Decision]:
        """Names the winner of a dispute, irrevocably.

        A repeat returns the same verdict. Naming the other party afterwards is refused.

        Example:
            >>> with paxpay.Arbiter.create(net.network, folder / "arbiter.key") as arbiter:
            ...     contract = alice.open_escrow(bob.address, 30, arbiter=arbiter.key, terms=b"a lamp")
            ...     arbiter.review(contract.text).has_terms(b"a lamp")
            ...     decision = arbiter.decide(contract.text, winner="payer")
            True
            >>> print(alice.claim_escrow(contract.text, decision.verdict).state, alice.balance().available)
            refunded 100.00
        """
        return self._call(self._native.decide(contract, winner), Decision)

    @operation
    def decisions(self) -> Call[list[Decision]]:
        """Every decision, oldest first."""
        return self._call(self._native.decisions(), list[Decision])


class Arbiter(ArbiterBase, Closing):
    """Decides disputes over escrows, offline. It can name a winner, and can never take the money."""
