"""What people type, paste and save."""

import csv
import io
import zipfile
from decimal import Decimal
from pathlib import Path

import pytest
from support import PASSPHRASE

import paxpay
from paxpay import InvalidInputError, Wallet

SAMPLES = Path(__file__).parents[3] / "tests/fixtures/sheets"


@pytest.fixture(scope="module")
def net():
    with paxpay.Devnet(simulated_proofs=True) as net:
        yield net


@pytest.fixture(scope="module")
def alice(net):
    return net.wallet(funds="5000.00")


@pytest.fixture(scope="module")
def names(net):
    return {"A": net.wallet().address, "B": net.wallet().address}


@pytest.fixture
def file(tmp_path, names):
    def write(text):
        (tmp_path / "sheet").write_text(text.replace(" / ", "\n").format(**names))
        return tmp_path / "sheet"

    return write


@pytest.mark.parametrize(
    ("sheet", "cause"),
    [
        ("address,Amount (cents) / {A},1250", "another unit"),
        ("address,amount,currency / {A},100.00,USD", 'line 2: column "currency"'),
        ("address,amount,memo / {A},1,250.00", "ambiguous"),
        ("to,gross,net / {A},3.00,2.00", '"gross", "net"'),
        ("address,amount / {A},1.00 / Total,3.00", "add up to 1.00"),
    ],
)
def test_a_sheet_with_two_readings_is_refused(net, alice, file, sheet, cause):
    for pay in (alice.pay_many, net.issuer.mint_many):
        with pytest.raises(InvalidInputError, match=cause):
            pay(file(sheet))


def test_a_mapping_is_read_as_a_sheets_row(alice, names):
    def plan(text):
        return alice.pay_many(csv.DictReader(io.StringIO(text.format(**names))), dry_run=True)

    with pytest.raises(InvalidInputError, match=r'row 1: column "currency".*\nrow 2: "1.000" could mean'):
        plan("address,amount,currency\n{A},1,USD\n{A},1.000,EUR")
    payout = plan('name,address,amount,currency\nAnn,{A},"12,50",EUR')
    assert (payout.total, payout.ignored) == (Decimal("12.50"), ['column "name"'])
    assert alice.pay_many([{"address": names["A"], "amount": Decimal("1.000")}], dry_run=True).total == 1


def test_an_edited_sheet_stops_until_edits_are_allowed(net, alice, file):
    for pay in (alice.pay_many, net.issuer.mint_many):
        assert pay(file("address,amount,memo / {A},10,Marhc"), run="march").complete
        with pytest.raises(paxpay.KeyConflictError, match="Marhc"):
            pay(file("address,amount,memo / {A},10,March"), run="march")
        assert pay(file("address,amount,memo / {A},10,March"), run="march", allow_edits=True).due == 10


def test_columns_and_workbooks(alice, file, names, tmp_path):
    plan = alice.pay_many(
        file('to, gross, net, text / {A}, 3.00, 2.00, "rent"'), dry_run=True, columns="amount=net,memo=4"
    )
    assert (plan.total, plan.rows[0].memo, plan.ignored) == (2, "rent", ['column "gross"'])
    with pytest.raises(InvalidInputError, match="only to a file"):
        alice.pay_many([], columns="amount=2")

    first, second = (SAMPLES / "addresses.txt").read_bytes().split()
    with zipfile.ZipFile(SAMPLES / "book.xlsx") as sample, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as book:
        for name in sample.namelist():
            part = sample.read(name).replace(first, names["A"].encode())
            book.writestr(name, part.replace(second, names["B"].encode()))
    assert alice.pay_many(tmp_path / "b.xlsx", dry_run=True, sheet="payout").total == Decimal("2504.13")


def test_a_list_sanctions_only_whom_it_means(net, file, names):
    with pytest.raises(InvalidInputError, match="line 3"):
        net.regulator.add_sanctions(file("address,status / {A},active / {B},delisted"))
    change = net.regulator.import_sanctions(file("no,address,note / #1,{A},took from {B}"), dry_run=True)
    assert (change.added, change.lifted, change.policy.entries) == ([names["A"]], [], 0)
    assert change.ignored == ['column "no"', 'column "note"']


def test_pasted_requests_and_tokens(net, alice, caplog):
    bob = net.wallet()
    for terms, cause in [("currency=USD", "USD"), ("expires=1600000000", "expired")]:
        with pytest.raises(InvalidInputError, match=cause):
            alice.pay(f"paxpay:{bob.address}?amount=10&{terms}")
    sent = alice.pay(f"Pay <paxpay://{bob.address}/?amount=1&amp;message=tea&label=Bob>.")
    assert sent.memo == "tea"
    assert "label" in caplog.text
    assert bob.receive(f"Your token is {sent.token} and thanks").is_new
    assert alice.plan(f"\u200e{bob.address[:70]}\n{bob.address[70:]}.", 1).to == bob.address


def test_a_phrase_from_a_card_and_a_short_one(net, alice, tmp_path, caplog):
    words = alice.phrase().reveal().split()
    card = "\n".join(f"{row + 1} {words[row][:4]}\t{row + 13} {words[row + 12][:4]}" for row in range(12))
    with Wallet.restore(tmp_path / "a", net.network, phrase=card, passphrase=PASSPHRASE) as copy:
        assert copy.address == alice.address
        assert "words" not in caplog.text
    Wallet.restore(
        tmp_path / "b", net.network, phrase="abandon " * 11 + "about", passphrase=PASSPHRASE
    ).close()
    assert "has 12 words" in caplog.text


def test_a_list_gives_every_address_of_its_column(net, file, names):
    for text, columns in [
        ("name,address / Jan Doe,{A};{B}", None),
        ('1,-0- / 2,"PAX {A}; alt. {B}."', "address=2"),
    ]:
        change = net.regulator.import_sanctions(file(text), dry_run=True, columns=columns)
        assert sorted(change.added) == sorted(names.values())


def test_an_encoding_is_named_and_a_garbled_row_is_paid_once(net, alice, names, tmp_path):
    sheet = tmp_path / "polish.csv"
    sheet.write_bytes(f"{names['A']};7,77;Opłata za usługę".encode("cp1250"))
    for pay in (alice.pay_many, net.issuer.mint_many):
        with pytest.raises(InvalidInputError, match=r"line 1.*CSV UTF-8"):
            pay(sheet)
        assert pay(sheet, encoding="cp1250", dry_run=True).rows[0].memo == "Opłata za usługę"
        assert pay(sheet, encoding="cp1252").complete
        with pytest.raises(paxpay.KeyConflictError, match="name the run"):
            pay(sheet, encoding="cp1250")


def test_hidden_rows_count_only_as_told(alice, names, tmp_path):
    first, second = (SAMPLES / "addresses.txt").read_bytes().split()
    path = tmp_path / "hiding.xlsx"
    with zipfile.ZipFile(SAMPLES / "book.xlsx") as sample, zipfile.ZipFile(path, "w") as book:
        for name in sample.namelist():
            part = sample.read(name).replace(first, names["A"].encode()).replace(second, names["B"].encode())
            book.writestr(name, part.replace(b'hidden="false"', b'hidden="true"'))
    with pytest.raises(InvalidInputError, match="hides or filters out"):
        alice.pay_many(path, dry_run=True, sheet="payout")
    assert alice.pay_many(path, dry_run=True, sheet="payout", hidden_rows="include").total == Decimal(
        "2504.13"
    )


def test_a_likely_duplicate_and_a_mistyped_iban_are_refused(net, alice, tmp_path):
    one, other = (Wallet.create(tmp_path / name, net.network, passphrase=PASSPHRASE).address for name in "ab")
    net.regulator.attest(one, identity="Łukasz")
    with pytest.raises(paxpay.AlreadyExistsError, match="likely a duplicate"):
        net.regulator.attest(other, identity="Lukasz")
    assert net.regulator.attest(other, identity="Lukasz", another_person=True).identity == "Lukasz"
    with pytest.raises(InvalidInputError, match="mistyped"):
        alice.redeem(1, to="DE8O 3704 0044 0532 0130 00")
