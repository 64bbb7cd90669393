import csv
import dataclasses
import io
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date
from decimal import Decimal

import pytest
from support import PASSPHRASE, synced

import paxpay
from paxpay import Direction, Status, Wallet


def test_a_payment_shows_in_both_wallets_and_its_key_pays_once(net, alice, bob):
    sent = alice.pay(bob.address, Decimal("12.50"), memo="für Brot", key="order-17")
    assert (sent.status, sent.to, sent.amount) == (Status.CONFIRMED, bob.address, Decimal("12.50"))
    assert alice.pay(bob.address, "12.5", memo="für Brot", key="order-17").id == sent.id
    with pytest.raises(paxpay.KeyConflictError):
        alice.pay(bob.address, 13, key="order-17")

    assert [bob.receive(sent.token).is_new for _ in range(2)] == [True, False]
    assert (synced(alice), synced(bob)) == ("87.50", "12.50")
    (entry,) = bob.history()
    assert (entry.direction, entry.memo, entry.time.tzinfo) == (Direction.RECEIVED, "für Brot", UTC)
    assert [row["id"] for row in csv.DictReader(io.StringIO(bob.history_csv()))] == [sent.id]
    assert alice.status(sent.id).payments[0].amount == sent.amount
    shown = paxpay.Auditor(net.network).verify_payment(alice.proof_of_payment(sent.id))
    assert shown == paxpay.VerifiedPayment(sent.id, bob.address, sent.amount, "für Brot")


def test_a_request_is_paid_and_refunded_once(alice, bob):
    request = bob.request("12.50", memo="order 17")
    assert paxpay.PaymentRequest.parse(str(request)) == request
    alice.pay(request, reply_address=True)
    payment = next(bob.events())
    assert (payment.amount, payment.memo, payment.reply_to) == (request.amount, "order 17", alice.address)
    assert bob.refund(payment.id, 10).id == bob.refund(payment.id, 10).id
    assert synced(alice) == "97.50"
    assert (alice.consolidate(), alice.balance().coins) == (1, 1)


def test_a_direct_request_is_looked_up_and_a_restore_takes_a_date(net, alice, bob, tmp_path):
    request = bob.request("12.50", direct=True)
    assert request.direct
    assert not bob.request().direct
    assert bob.look_up(request) == []
    assert alice.plan(str(request)).direct
    sent = alice.pay(str(request))
    assert [(payment.id, payment.amount) for payment in bob.look_up(request)] == [(sent.id, sent.amount)]

    def restore(since):
        return Wallet.restore(
            tmp_path / "copy", net.network, phrase=bob.phrase(), passphrase=PASSPHRASE, since=since
        )

    with pytest.raises(paxpay.InvalidInputError, match="future"):
        restore("9999-01-01")
    with restore(date.today()) as copy:
        assert copy.balance().available == sent.amount


def test_pay_many_takes_any_iterable_and_a_rerun_pays_only_what_is_missing(alice, bob):
    rows = [
        (bob.address, 1),
        {"address": bob.address, "amount": "2", "memo": ""},
        paxpay.Payment(bob.address, 4),
    ]
    plan = alice.pay_many(rows, dry_run=True)
    assert (plan.total, plan.proofs, plan.complete, plan.rows[0].status) == (7, 1, False, "unpaid")
    assert alice.pay_many(row for row in rows[:2]).complete
    rerun = alice.pay_many(iter(rows))
    assert (rerun.due, [row.earlier for row in rerun.rows]) == (4, [True, True, False])
    assert alice.pay_many(rows, run="april").due == 7
    assert synced(bob) == "14.00"


def test_a_phrase_restores_it_and_a_viewing_key_only_reads(net, alice, tmp_path):
    with Wallet.restore(
        tmp_path / "a", net.network, phrase=alice.phrase(), passphrase=PASSPHRASE
    ) as restored:
        assert (restored.address, restored.folder, synced(restored)) == (
            alice.address,
            tmp_path / "a",
            "100.00",
        )
        restored.change_passphrase("another")
    assert net.open_wallet(tmp_path / "a", passphrase="another").address == alice.address

    with Wallet.watch(
        tmp_path / "b", net.network, viewing_key=alice.viewing_key(), passphrase="p"
    ) as watcher:
        assert (watcher.is_watch_only, synced(watcher)) == (True, "100.00")
        with pytest.raises(paxpay.WatchOnlyError):
            watcher.pay(alice.address, 1)


def test_it_bears_one_stopped_validator_and_waits_out_two(impatient_net):
    net = impatient_net
    alice, bob = net.wallet(funds=100), net.wallet()
    net.stop_validator(1)
    health = net.network.health()
    assert (health.healthy, health.spare, health.validators[0].healthy) == (True, 0, False)
    assert alice.pay(bob.address, 1).status == Status.CONFIRMED

    net.stop_validator(2)
    sent = alice.pay(bob.address, 2)
    assert (sent.status, alice.balance().outgoing) == (Status.PENDING, 2)
    with pytest.raises(paxpay.UnavailableError):
        bob.sync()
    net.start_validator(2)
    assert [(report.id, report.status) for report in alice.sync().resumed] == [(sent.id, Status.CONFIRMED)]
    assert synced(bob) == "3.00"


def test_threads_share_a_wallet(alice, bob):
    with ThreadPoolExecutor(4) as threads:
        ids = set(threads.map(lambda number: alice.pay(bob.address, 1, key=f"k{number % 2}").id, range(4)))
    assert (len(ids), synced(bob)) == (2, "2.00")


def test_events_go_on_from_a_cursor_and_end_when_the_wallet_is_closed(net, alice):
    first = next(alice.events())
    net.fund(alice, 5)
    events = alice.events(first.cursor)
    assert next(events).amount == 5
    with ThreadPoolExecutor(1) as threads:
        rest = threads.submit(list, events)
        alice.close()
        assert rest.result() == []


def test_closing_a_devnet_closes_its_wallets_and_deletes_its_folder(net, alice):
    folder = net.folder
    net.close()
    assert (folder.exists(), repr(alice), repr(net)) == (False, "<Wallet closed>", "<Devnet closed>")
    with pytest.raises(paxpay.ClosedError, match="wallet is closed"):
        alice.balance()


def test_no_repr_shows_a_secret_an_amount_a_memo_or_an_address(net, alice, bob):
    sent = alice.pay(bob.address, "12.34", memo="private")
    phrase, viewing_key = alice.phrase(), alice.viewing_key()
    with pytest.raises(paxpay.InsufficientFundsError) as raised:
        bob.pay(alice.address, "87.66")
    things = [alice, net.issuer, sent, alice.balance(), bob.history(), bob.request("12.34"), raised.value]
    shown = f"{things!r} {phrase!r} {phrase} {viewing_key!r} {viewing_key}"
    for private in (
        phrase.reveal(),
        viewing_key.reveal(),
        sent.token,
        bob.address,
        "12.34",
        "87.66",
        "private",
    ):
        assert private not in shown
    assert repr(sent) == "Sent(status='confirmed', faults=[], ...)"
    assert "amount=12.34, memo=private" in str(sent)
    assert sent.token not in str(sent)


def test_a_plan_is_shown_and_then_executed_once(alice, bob):
    plan = alice.plan(bob.address, "12.50", memo="lunch")
    assert (plan.to, plan.coins, plan.change, plan.proofs) == (bob.address, [100], Decimal("87.50"), 1)
    assert (repr(plan), synced(bob)) == ("PaymentPlan(proofs=1, ...)", "0.00")
    with pytest.raises(paxpay.InvalidInputError):
        alice.execute(dataclasses.replace(plan, amount=Decimal(1)))
    assert alice.execute(plan).status == "confirmed"
    with pytest.raises(paxpay.StalePlanError):
        alice.execute(plan)
    assert alice.execute(alice.plan_redemption("7.50", to="DE02")).to is None
    assert (synced(alice), synced(bob)) == ("80.00", "12.50")


def test_preparing_checks_the_amount_and_reserves_nothing(alice, bob):
    with pytest.raises(paxpay.InsufficientFundsError):
        alice.prepare("100.01")
    alice.prepare("12.50")
    assert alice.pay(bob.address, 100).status == "confirmed"


def test_history_comes_in_pages_and_a_rescan_adds_nothing_twice(alice, bob):
    for amount in (1, 2, 3):
        alice.pay(bob.address, amount)
    assert alice.rescan().received == []
    last = alice.history_page(3)
    first = alice.history_page(3, before=last.earlier)
    assert (first.earlier, first.entries + last.entries) == (None, alice.history())
    with pytest.raises(paxpay.InvalidInputError):
        alice.history_page(0)


def test_payments_that_may_share_a_proof_each_report_their_own_amount(alice, bob):
    with ThreadPoolExecutor(6) as threads:
        sent = list(threads.map(lambda amount: alice.pay(bob.address, amount, share_proof=True), range(1, 7)))
    assert [(each.amount, each.status) for each in sent] == [
        (amount, Status.CONFIRMED) for amount in range(1, 7)
    ]
    assert synced(bob) == "21.00"
