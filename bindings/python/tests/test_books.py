import csv
import io
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from support import synced

import paxpay

IBAN = "DE89 3704 0044 0532 0130 00"


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_a_shop_invoices_refunds_and_keeps_a_statement(alice, bob):
    invoice = bob.create_invoice("12.50", memo="=tea", expires_in=timedelta(hours=1), ask_reply_address=True)
    request = paxpay.PaymentRequest.parse(invoice.uri)
    assert (request.invoice, request.asks_reply_address) == (invoice.id, True)
    assert bob.wait_for_invoice(invoice.id, timeout=0.1).state == "unpaid"
    with pytest.raises(paxpay.InvalidInputError, match="memo of its own"):
        alice.pay(request, memo="mine")
    paid = alice.pay(request, reply_address=True)
    with pytest.raises(paxpay.AlreadyExistsError):
        alice.pay(request)
    assert bob.wait_for_invoice(invoice.id[:6]).payments[0].invoice == invoice.id
    alice.pay(request, "1", again=True)
    assert bob.check_invoice(invoice.id).is_covered
    assert [found.received for found in bob.invoices(paxpay.InvoiceState.OVERPAID)] == [Decimal("13.50")]

    assert [bob.refund(paid.id[:8], 2, key=key).replay for key in "aab"] == [False, True, False]
    assert bob.invoice(invoice.id).refunded == 4
    bob.add_contact("Alice", alice.address)
    assert bob.pay("alice", "0.50").to == bob.contacts()[0].address
    today = datetime.now(UTC).date()
    statement = bob.statement(since=today - timedelta(days=1), until=today)
    assert statement.closing == statement.entries[-1].balance == bob.balance().available == 9
    assert statement.until == today
    assert bob.since_last_sync() < timedelta(minutes=5)
    assert {row["contact"] for row in rows(bob.statement_csv())} == {"Alice", ""}
    assert rows(bob.statement_csv())[0]["memo"].startswith("'=tea")
    assert bob.remove_contact("ALICE").name == "Alice"


def test_an_issuer_settles_rejects_and_keeps_a_journal(net, alice):
    with pytest.raises(paxpay.InvalidInputError, match="mistyped"):
        alice.redeem(1, to=IBAN.replace("89", "98"))
    ids = [alice.redeem(amount, to=IBAN).id for amount in (1, 2, 3)]
    assert len(net.issuer.settle_many([id[:10] for id in ids[:2]], reference="SEPA-1").settled) == 2
    assert [it.id for it in net.issuer.redemptions(only_open=True)] == ids[2:]
    assert net.issuer.reject(ids[2], reason="closed").status == "confirmed"
    assert synced(alice) == "97.00"
    assert {it.amount: (it.state, it.remark) for it in alice.redemptions()} == {
        1: ("settled", "SEPA-1"),
        2: ("settled", "SEPA-1"),
        3: ("returned", "closed"),
    }
    assert net.issuer.journal().entries[-1].supply == net.issuer.supply().supply == 97
    assert [row["reference"] for row in rows(net.issuer.journal_csv(kind="return"))] == ["closed"]


def test_a_regulator_admits_many_looks_them_up_and_keeps_a_journal(net, tmp_path):
    people = [paxpay.Wallet.create(tmp_path / name, net.network, passphrase="p").address for name in "ab"]
    regulator, sheet = net.regulator, tmp_path / "people.csv"
    sheet.write_text(f"address,identity,tier,email\n{people[0]},Ann,1,a@example.org\n")
    assert regulator.attest_many(sheet).ignored == ['column "email"']
    assert regulator.attest_many([(people[0], "ann"), paxpay.Admission(people[1], "Ben")]).new == 1
    regulator.because("court order").sanction_person("ANN")
    file = regulator.account_at(people[0])
    assert (file.identity, file.standing, file.generations[0].tier) == ("Ann", "sanctioned", 1)
    regulator.free_person("ann")
    assert regulator.account_of("ann").standing == paxpay.Standing.ACTIVE
    acts = regulator.journal(identity="ann").entries
    assert [(act.act, act.reason) for act in acts] == [
        ("attest", None),
        ("sanction", "court order"),
        ("lift", None),
    ]
    assert len(rows(regulator.journal_csv())) == 4
