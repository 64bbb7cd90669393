"""An exception class for each kind of error.

``str(error)`` says what happened to the money and whether a retry is safe. It may name an amount or an
address, so ``repr(error)`` leaves it out.
"""

from typing import ClassVar


class Error(Exception):
    """The base of every exception of this package."""

    code: ClassVar[str] = "error"
    """The stable name that the command line uses too."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}(...)"


class InvalidInputError(Error, ValueError):
    """An argument or a file is not valid."""

    code = "invalid_input"


class WrongNetworkError(Error):
    """An address, token or file belongs to another network."""

    code = "wrong_network"


class NewerFormatError(Error):
    """A file was written by a newer release, and was left untouched."""

    code = "newer_format"


class WrongPassphraseError(Error):
    """The passphrase or key does not open the wallet or register."""

    code = "wrong_passphrase"


class NotFoundError(Error):
    """No such wallet, file, payment or record."""

    code = "not_found"


class AlreadyExistsError(Error):
    """The thing to be created already exists, or the action has already been taken."""

    code = "already_exists"


class InsufficientFundsError(Error):
    """The available balance is too small."""

    code = "insufficient_funds"


class OverLimitError(Error):
    """The payment would exceed one of the account's limits."""

    code = "over_limit"


class SanctionedError(Error):
    """The sender or a recipient is sanctioned."""

    code = "sanctioned"


class NotRegisteredError(Error):
    """The wallet has no registered account that may pay."""

    code = "not_registered"


class KeyConflictError(Error):
    """The idempotency key or mint reference was used with other details."""

    code = "key_conflict"


class EarlierTransferError(Error):
    """An earlier transfer must finish first."""

    code = "earlier_transfer"


class WatchOnlyError(Error):
    """The wallet has only a viewing key."""

    code = "watch_only"


class FalseStatementError(Error):
    """The statement is not true of the account's history."""

    code = "false_statement"


class UnavailableError(Error):
    """No quorum of validators answered."""

    code = "unavailable"


class RefusedError(Error):
    """The validators refused the request."""

    code = "refused"


class PolicyConflictError(Error):
    """Another edit of the policy took the same epoch."""

    code = "policy_conflict"


class ProvingKeyError(Error):
    """A proving key is missing or is not the network's."""

    code = "proving_key"


class StorageError(Error):
    """A file could not be read or written."""

    code = "storage"


class InternalError(Error):
    """A bug in PaxPay."""

    code = "internal"


class StalePlanError(Error):
    """The wallet has changed since the plan was made, or the plan has been used. Nothing more was paid."""

    code = "stale_plan"


class HelperError(Error):
    """A helper could not be reached, or gave a wrong answer."""

    code = "helper"


class IncompleteError(Error):
    """An audit proof leaves out a generation of the account."""

    code = "incomplete"


class ShortfallError(Error):
    """A pool holds less than it owes."""

    code = "shortfall"


class ClosedError(Error):
    """The object has been closed."""

    code = "closed"


class ForkedError(Error, RuntimeError):
    """The process was forked after its parent had used this package."""

    code = "forked"


_BY_CODE = {kind.code: kind for kind in Error.__subclasses__()}


def _of(code: str, message: str) -> Error:
    """Makes the exception for an error code. The native module calls this function by name."""
    return _BY_CODE.get(code, Error)(message)
