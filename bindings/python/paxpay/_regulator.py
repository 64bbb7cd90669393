"""The regulator, who admits people and sets the policy."""

import json
import os
from collections.abc import Iterable, Sequence
from typing import Any, Literal, Self

from . import _native
from ._calls import Call, Handle
from ._inputs import (
    Admission,
    AmountLike,
    Day,
    HiddenRows,
    StrPath,
    addresses_or_file,
    applicant_of,
    applicants_or_file,
    day_range,
    optional_amount,
    optional_flag,
    unsigned,
)
from ._network import NetworkBase, native_network
from ._styles import Closing, opener, operation, static_operation
from .books import AccountFile, Admissions, RegulatorJournal
from .records import Account, ListEntry, PolicyChange, PolicyView, SanctionsChange, WaiverReview

# The policy stores an unlimited number of transfers as the largest 32-bit number.
_NO_QUOTA = 2**32 - 1


class RegulatorBase(Handle[_native.Regulator]):
    """The members of both `paxpay.Regulator` and `paxpay.aio.Regulator`."""

    def because(self, reason: str) -> Self:
        """Returns a handle on this regulator whose acts are recorded in the journal with `reason`."""
        return self._wrap(self._native.because(reason), self._context)

    @opener
    @classmethod
    def open(cls, network: NetworkBase, key_file: StrPath) -> Call[Self]:
        """Opens the key file and, beside it, the register: a database of identities, named ``KEY.db``.

        Example:
            >>> with paxpay.Regulator.open(net.network, net.folder / "regulator.key") as regulator:
            ...     regulator.set_limits(tier=3, lifetime=1_000_000).in_force
            True
        """
        return cls._opening(_native.Regulator.open(native_network(network), key_file), network._context)

    @static_operation
    @staticmethod
    def replace_key(network: NetworkBase, key_file: StrPath) -> Call[str]:
        """Adds a new secret to the key file, and returns its public key for an update of the network."""
        return Call(
            _native.Regulator.replace_key(native_network(network), key_file), network._context, json.loads
        )

    @operation
    def close(self) -> Call[None]:
        """Closes the key file and the register. Closing twice is harmless."""
        return self._call_without_result(self._native.close())

    @operation
    def attest(
        self,
        address: str,
        *,
        identity: str,
        tier: int | None = None,
        opening_total: AmountLike | None = None,
        another_person: bool = False,
    ) -> Call[Account]:
        """Admits a person, offline. A repeat gives the same attestation; a change needs `reopen`.

        Args:
            address: The person's wallet.
            identity: Text that names one person permanently. Case, accents, spaces and punctuation are
                ignored.
            tier: From 0 to 3. By default a person keeps their tier, and a new one gets 0.
            opening_total: What counts against the lifetime limit from the start.
            another_person: Accept an identity that differs from a known one only by letters such as Ł for L.

        Example:
            >>> with paxpay.Wallet.create(folder, net.network, passphrase="secret") as carol:
            ...     account = net.regulator.attest(carol.address, identity="DE passport C01X00T47", tier=1)
            ...     print(carol.register(account.attestation).status, carol.allowance().tier)
            confirmed 1
        """
        applicant = applicant_of((address, identity, tier, opening_total))
        return self._call(self._native.attest(applicant, bool(another_person)), Account)

    @operation
    def attest_many(
        self,
        rows: Iterable[Admission | Sequence[Any]] | os.PathLike[str],
        *,
        dry_run: bool = False,
        columns: str | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        hidden_rows: HiddenRows | None = None,
    ) -> Call[Admissions]:
        """Admits up to 10,000 people, offline: all of them, or none. A repeat gives the same attestations.

        `rows` are `Admission` objects or tuples, or the `pathlib.Path` of a sheet with columns ``address``
        and ``identity``. The options for a file are those of `Wallet.pay_many`.
        """
        return self._call(
            self._native.attest_many(
                applicants_or_file(rows, (columns, sheet, encoding, hidden_rows)), dry_run
            ),
            Admissions,
        )

    @operation
    def account_of(self, identity: str) -> Call[AccountFile]:
        """A person's account, with its generations, its addresses and its standing."""
        return self._call(self._native.account_of(identity), AccountFile)

    @operation
    def account_at(self, address: str) -> Call[AccountFile]:
        """Like `account_of`, for the person for whom an address was attested."""
        return self._call(self._native.account_at(address), AccountFile)

    @operation
    def account_behind(self, digits: str) -> Call[AccountFile]:
        """Like `account_of`, given a payee's fingerprint from an audit or the payer of an escrow, in hex.

        `digits` may also be an ``apk``, the part of an address that names the owner of a coin.
        """
        return self._call(self._native.account_behind(digits), AccountFile)

    @operation
    def sanction_person(self, identity: str) -> Call[PolicyView]:
        """Sanctions every address that was ever attested for a person."""
        return self._call(self._native.sanction_person(identity), PolicyView)

    @operation
    def free_person(self, identity: str) -> Call[PolicyView]:
        """Lifts a person's sanction."""
        return self._call(self._native.free_person(identity), PolicyView)

    @operation
    def journal(
        self, *, since: Day | None = None, until: Day | None = None, identity: str | None = None
    ) -> Call[RegulatorJournal]:
        """This register's acts from `since` to `until`, offline. `identity` selects one person's."""
        return self._call(self._native.journal(day_range(since, until), identity, False), RegulatorJournal)

    @operation
    def journal_csv(
        self, *, since: Day | None = None, until: Day | None = None, identity: str | None = None
    ) -> Call[str]:
        """The journal as CSV that is safe to open in a spreadsheet."""
        return self._call(self._native.journal(day_range(since, until), identity, True), str)

    @operation
    def reopen(
        self,
        address: str,
        *,
        identity: str,
        tier: int | None = None,
        opening_total: AmountLike | None = None,
        request: str | None = None,
        forget: bool = False,
        close_old: bool | None = None,
    ) -> Call[Account]:
        """Changes a person's tier or address: retires the account, and attests its next generation.

        Args:
            address: The address of the reopened account.
            identity: As for `attest`.
            tier: By default the person keeps theirs.
            opening_total: With `forget`, what counts against the lifetime limit from the start.
            request: The holder's `Wallet.reopening_request`, by which the total and the counters carry over.
            forget: For a lost or frozen account, forget what no request shows. That renews its allowances.
            close_old: Whether to close the last address to payments, as happens if the address changes.
        """
        applicant = applicant_of((address, identity, tier, opening_total))
        job = self._native.reopen(applicant, request, bool(forget), optional_flag(close_old))
        return self._call(job, Account)

    @operation
    def retire(self, identity: str) -> Call[PolicyView]:
        """Stops a person's account from paying until it is reopened, as when its phrase was stolen."""
        return self._call(self._native.retire(identity), PolicyView)

    @operation
    def close_addresses(self, addresses: Iterable[str] | os.PathLike[str]) -> Call[PolicyView]:
        """Closes addresses that were lost or given up, so that nobody pays into them."""
        return self._call(self._native.close_addresses(addresses_or_file(addresses)), PolicyView)

    @operation
    def open_addresses(self, addresses: Iterable[str] | os.PathLike[str]) -> Call[PolicyView]:
        """Undoes `close_addresses`. Sanctions and retired generations stay."""
        return self._call(self._native.open_addresses(addresses_or_file(addresses)), PolicyView)

    @operation
    def accounts(self) -> Call[list[Account]]:
        """Every account in the register, oldest first."""
        return self._call(self._native.accounts(), list[Account])

    @operation
    def set_limits(
        self,
        *,
        tier: int = 0,
        per_transfer: AmountLike | None = None,
        lifetime: AmountLike | None = None,
        per_period: AmountLike | None = None,
        intake: AmountLike | None = None,
        transfers: int | Literal["none"] | None = None,
        redemptions: Literal["count", "exempt"] | None = None,
    ) -> Call[PolicyView]:
        """Sets any of one tier's limits. Each is inclusive, ``"none"`` lifts it, and `None` leaves it.

        Args:
            tier: From 0 to 3.
            per_transfer: The most that one transfer may send.
            lifetime: The most that an account may ever send.
            per_period: The most that it may send in a period.
            intake: The most that it may take in during a period. This needs redemptions to be exempt.
            transfers: The most transfers that it may make in a period, merges and audits included.
            redemptions: Whether what it redeems counts as sent.

        Example:
            >>> policy = net.regulator.set_limits(tier=2, per_transfer=500, lifetime="none")
            >>> policy.limits[2].per_transfer, policy.limits[2].lifetime
            (Decimal('500.00'), None)
        """
        amounts = [optional_amount(limit) for limit in (per_transfer, lifetime, per_period, intake)]
        quota = _NO_QUOTA if transfers == "none" else unsigned("number of transfers", transfers, 32)
        job = self._native.set_limits(unsigned("tier", tier, 8), (amounts, quota, redemptions))
        return self._call(job, PolicyView)

    @operation
    def set_period(self, month: str, *, close_earlier: bool = True) -> Call[PolicyView]:
        """Makes a month, such as ``"2031-04"``, the current period, which renews every account's limits.

        Without `close_earlier` the period before stays open, and each account has both allowances. A repeat
        changes nothing, so a timer may call this every day. An earlier month is refused.
        """
        return self._call(self._native.set_period(month, close_earlier), PolicyView)

    @operation
    def add_sanctions(self, addresses: Iterable[str] | os.PathLike[str]) -> Call[PolicyView]:
        """Bars the addresses, and all others of their holders, from paying and from being paid.

        Example:
            >>> _ = net.regulator.add_sanctions([bob.address])
            >>> alice.pay(bob.address, 1)
            Traceback (most recent call last):
            paxpay.errors.SanctionedError: ...
            >>> _ = net.regulator.remove_sanctions([bob.address])
            >>> print(alice.pay(bob.address, 1).status)
            confirmed
        """
        return self._call(self._native.add_sanctions(addresses_or_file(addresses)), PolicyView)

    @operation
    def remove_sanctions(self, addresses: Iterable[str] | os.PathLike[str]) -> Call[PolicyView]:
        """Lifts the sanctions on the holders of these addresses. Retired generations stay retired."""
        return self._call(self._native.remove_sanctions(addresses_or_file(addresses)), PolicyView)

    @operation
    def replace_sanctions(self, addresses: Iterable[str] | os.PathLike[str]) -> Call[PolicyView]:
        """Sanctions exactly the holders of these addresses, of which there must be at least one."""
        return self._call(self._native.replace_sanctions(addresses_or_file(addresses)), PolicyView)

    @operation
    def import_sanctions(
        self,
        addresses: Iterable[str] | os.PathLike[str],
        *,
        replace: bool = False,
        dry_run: bool = False,
        columns: str | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        hidden_rows: HiddenRows | None = None,
    ) -> Call[SanctionsChange]:
        """Like `add_sanctions` or, with `replace`, `replace_sanctions`, but reports what changes.

        The options for a file are those of `Wallet.pay_many`. A dry run changes nothing.
        """
        job = self._native.import_sanctions(
            addresses_or_file(addresses, (columns, sheet, encoding, hidden_rows)), replace, dry_run
        )
        return self._call(job, SanctionsChange)

    @operation
    def renew_policy(self) -> Call[PolicyView]:
        """Signs the latest policy again. Call it once the regulator's key or the proofs' rules change."""
        return self._call(self._native.renew_policy(), PolicyView)

    @operation
    def policy(self) -> Call[tuple[PolicyView, list[ListEntry]]]:
        """The latest policy, and its list of restricted addresses."""
        return self._call(self._native.policy(), tuple[PolicyView, list[ListEntry]])

    @operation
    def policy_status(self) -> Call[list[tuple[PolicyView, list[int]]]]:
        """Each policy that some validator holds, latest first, with the numbers of those validators."""
        return self._call(self._native.policy_status(), list[tuple[PolicyView, list[int]]])

    @operation
    def policy_diff(self, before: int | None = None, after: int | None = None) -> Call[PolicyChange]:
        """Compares the policies of two epochs that this register has seen: by default, the last two."""
        epochs = unsigned("epoch", before, 64), unsigned("epoch", after, 64)
        return self._call(self._native.policy_diff(*epochs), PolicyChange)

    @operation
    def review_waiver(self, request: str, *, check: bool = True) -> Call[WaiverReview]:
        """Reads a `Wallet.waiver_request` and, with `check`, asks the validators if its transfer is held."""
        return self._call(self._native.review_waiver(request, check), WaiverReview)

    @operation
    def waive(self, request: str, *, check: bool = True) -> Call[str]:
        """Signs the waiver that lets the requested transfer, and no other, finish. Review it first.

        A waiver is final. A sanctioned sender gets none. Unless `check` is off, the validators must show that
        the transfer is held.
        """
        return self._call(self._native.waive(request, check), str)


class Regulator(RegulatorBase, Closing):
    """The holder of the regulator's key: admits people, and sets limits and sanctions. It sees no payment.

    A call that edits the policy returns once the edit is in force. A call that takes many addresses takes an
    iterable of them, or the `pathlib.Path` of a file.
    """
