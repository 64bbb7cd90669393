"""Bad arguments get an error that names the cause."""

import itertools
import pickle
from decimal import Decimal

import pytest

import paxpay
from paxpay import InvalidInputError, _native


@pytest.fixture(scope="module")
def net():
    with paxpay.Devnet(simulated_proofs=True) as net:
        yield net


@pytest.fixture(scope="module")
def alice(net):
    return net.wallet(funds="100.00")


@pytest.mark.parametrize("amount", [Decimal(120), Decimal("1.2E+2"), Decimal("120.0000"), "120.0", 120])
def test_amounts_are_decimals_texts_or_integers(alice, amount):
    asked = alice.request(amount).amount
    assert (type(asked), str(asked)) == (Decimal, "120.00")


@pytest.mark.parametrize(
    ("amount", "error", "cause"),
    [
        (12.5, TypeError, "cannot be a float, because"),
        (True, TypeError, "not bool"),
        (b"1", TypeError, "not bytes"),
        (None, InvalidInputError, "no amount"),
        (0, InvalidInputError, "zero"),
        (-1, InvalidInputError, "negative"),
        ("0.001", InvalidInputError, "2 decimals"),
        ("12,50", InvalidInputError, "such as 12.50"),
        (Decimal("NaN"), InvalidInputError, "not an amount"),
        (Decimal("Infinity"), InvalidInputError, "not an amount"),
        (Decimal("1E+999999999"), InvalidInputError, "too large"),
        (2**64, InvalidInputError, "above the largest"),
        ("100.01", paxpay.InsufficientFundsError, "100.00 EUR is available. Nothing was paid"),
    ],
)
def test_a_bad_amount_is_refused(alice, amount, error, cause):
    with pytest.raises(error, match=cause):
        alice.pay(alice.address, amount)


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda wallet: wallet.pay("pax1nobody", 1), InvalidInputError, "address"),
        (lambda wallet: wallet.pay(wallet, 1), TypeError, "address is a str, not Wallet"),
        (lambda wallet: wallet.pay(wallet.address, 1, memo="é" * 65), InvalidInputError, "130 bytes"),
        (lambda wallet: wallet.pay(wallet.address, 1, memo="\ud800"), ValueError, "surrogate"),
        (lambda wallet: wallet.pay(wallet.address, 1, key=17), TypeError, "key is a str"),
        (lambda wallet: wallet.pay_many("payroll.csv"), TypeError, "pathlib.Path"),
        (lambda wallet: wallet.pay_many([]), InvalidInputError, "has 0"),
        (lambda wallet: wallet.pay_many(itertools.repeat(())), InvalidInputError, "more than 10000"),
        (lambda wallet: wallet.pay_many(wallet.folder / "none.csv"), paxpay.NotFoundError, "none.csv"),
        (lambda wallet: wallet.status("17"), InvalidInputError, "hexadecimal"),
        (lambda wallet: wallet.status("0" * 64), paxpay.NotFoundError, "transfer"),
        (lambda wallet: wallet.receive("no token"), InvalidInputError, "token"),
        (lambda wallet: next(wallet.events(-1)), InvalidInputError, "cursor is negative"),
        (
            lambda wallet: paxpay.Wallet.open(wallet.folder, passphrase="no"),
            paxpay.WrongPassphraseError,
            "passphrase",
        ),
        (
            lambda wallet: paxpay.Wallet.create(wallet.folder, "network.toml", passphrase="p"),
            TypeError,
            "Network.open",
        ),
        (
            lambda wallet: paxpay.Wallet.create(wallet.folder, wallet.network, passphrase="p"),
            paxpay.AlreadyExistsError,
            "left as it is",
        ),
        (pickle.dumps, TypeError, "open it again"),
    ],
)
def test_a_bad_argument_to_a_wallet_is_refused(alice, call, error, cause):
    with pytest.raises(error, match=cause):
        call(alice)


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"timeuot": 1}, TypeError, "timeuot"),
        ({"timeout": float("nan")}, InvalidInputError, "timeout"),
        ({"key_folders": "keys"}, TypeError, "list of folders"),
        ({"on_progress": True}, TypeError, "on_progress"),
        ({"validators": 0}, InvalidInputError, "validators"),
        ({"validators": -1}, InvalidInputError, "validators is negative"),
        ({"decimals": 300}, InvalidInputError, "decimals is too large"),
    ],
)
def test_a_bad_option_is_refused(options, error, cause):
    with pytest.raises(error, match=cause):
        paxpay.Devnet(**options)


@pytest.mark.parametrize("number", [0, 5])
def test_validators_are_counted_from_one(net, number):
    with pytest.raises(InvalidInputError, match="1 to 4"):
        net.stop_validator(number)


def test_one_error_names_every_bad_row_and_nothing_is_paid(alice):
    to = alice.address
    rows = [(to, 1), (to, 0.5), {"amount": 1}, to, {"address": to, "amount": "12", None: ["50"]}, ("x", 1)]
    with pytest.raises(InvalidInputError, match="Nothing was paid") as raised:
        alice.pay_many(rows)
    assert [line[:5] for line in str(raised.value).splitlines()] == [f"row {n}" for n in range(2, 7)]
    assert [entry.direction for entry in alice.history()] == ["received"]


def test_each_kind_of_error_has_its_class():
    classes = [getattr(paxpay, name) for name in paxpay.__all__ if name.endswith("Error")]
    codes = [kind.code for kind in classes if kind is not paxpay.Error]
    assert sorted(codes) == sorted([*_native.error_codes(), "closed", "forked"])
