"""The auditor, who checks proofs about accounts and payments."""

from . import _native
from ._calls import Call, Handle
from ._network import NetworkBase, native_network
from ._styles import Blocking, operation
from .records import AuditReport, Supply, VerifiedPayment


class AuditorBase(Handle[_native.Auditor]):
    """The members of both `paxpay.Auditor` and `paxpay.aio.Auditor`."""

    def __init__(self, network: NetworkBase) -> None:
        self._native, self._context = _native.Auditor(native_network(network)), network._context

    @operation
    def verify(self, proof: str, *, challenge: str, in_part: bool = False) -> Call[AuditReport]:
        """Checks a proof from `Wallet.prove` that answers `challenge`, and reports what it shows.

        Raises:
            InvalidInputError: The proof is not valid.
            IncompleteError: The proof leaves out a generation of the account, and `in_part` is not set.

        Example:
            >>> _ = alice.pay(bob.address, "12.50")
            >>> proof = alice.prove("disclose", challenge="audit-7")
            >>> report = paxpay.Auditor(net.network).verify(proof, challenge="audit-7")
            >>> report.address == alice.address, [entry.amount for entry in report.entries]
            (True, [Decimal('100.00'), Decimal('12.50')])
        """
        return self._call(self._native.verify(proof, challenge, bool(in_part)), AuditReport)

    @operation
    def verify_payment(self, proof: str) -> Call[VerifiedPayment]:
        """Checks a proof of payment.

        Example:
            >>> proof = alice.proof_of_payment(alice.pay(bob.address, "12.50").id)
            >>> paxpay.Auditor(net.network).verify_payment(proof).amount
            Decimal('12.50')
        """
        return self._call(self._native.verify_payment(proof), VerifiedPayment)

    @operation
    def supply(self) -> Call[Supply]:
        """Counts the money in circulation, from the validators' logs.

        Example:
            >>> paxpay.Auditor(net.network).supply().supply >= 100
            True
        """
        return self._call(self._native.supply(), Supply)

    @operation
    def fingerprint(self, address: str) -> Call[str]:
        """The fingerprint that stands for the payee with this address in a disclosed history."""
        return self._call(self._native.fingerprint(address), str)


class Auditor(AuditorBase, Blocking):
    """Checks audit proofs and proofs of payment. It needs no key, and only `supply` contacts anyone."""
