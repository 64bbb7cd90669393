"""The issuer and the regulator."""

from decimal import Decimal

import pytest
from support import PASSPHRASE, synced

import paxpay
from paxpay import Status


def test_the_issuer_mints_once_and_settles_once(net, bob):
    with paxpay.Issuer.open(net.network, net.folder / "issuer.key") as issuer:
        assert len({issuer.mint(bob.address, 60, reference="deposit").id for _ in range(2)}) == 1
        assert issuer.mint_many([(bob.address, 40)]).complete
        redeemed = bob.redeem("12.50", to="DE89 3704")
        assert issuer.redemptions() == [paxpay.Redemption(redeemed.id, Decimal("12.50"), "DE89 3704", False)]
        assert issuer.settle(redeemed.id).settled
        with pytest.raises(paxpay.AlreadyExistsError):
            issuer.settle(redeemed.id)
        assert issuer.supply() == paxpay.Supply(Decimal("87.50"), Decimal(100), Decimal("12.50"))
    with pytest.raises(paxpay.ClosedError):
        issuer.supply()


def test_the_regulator_admits_limits_and_reopens_an_account(net, bob, tmp_path):
    regulator = paxpay.Regulator.open(net.network, net.folder / "regulator.key")
    with regulator, paxpay.Wallet.create(tmp_path / "carol", net.network, passphrase=PASSPHRASE) as carol:
        net.fund(carol, 100)
        with pytest.raises(paxpay.NotRegisteredError):
            carol.pay(bob.address, 1)
        account = regulator.attest(carol.address, identity="Carol", tier=1, opening_total=5)
        assert carol.register(account.attestation).status == Status.CONFIRMED
        assert regulator.accounts()[-1] == account

        assert regulator.set_limits(tier=1, per_transfer=10, lifetime=50).limits[1].lifetime == 50
        assert [after.per_transfer for _, after in regulator.policy_diff().limits] == [10]
        with pytest.raises(paxpay.OverLimitError):
            carol.pay(bob.address, "10.01")
        assert (carol.allowance().tier, carol.allowance().remaining) == (1, 45)

        request = carol.reopening_request()
        reopened = regulator.reopen(carol.address, identity="Carol", tier=0, request=request)
        carol.register(reopened.attestation)
        assert reopened.generation == account.generation + 1
        assert (carol.allowance().sent, carol.allowance().lifetime) == (5, None)
        fingerprint = paxpay.Auditor(net.network).fingerprint(carol.address)
        assert regulator.account_behind(fingerprint).identity == "Carol"
        assert carol.pay(bob.address, "10.01").status == Status.CONFIRMED


def test_sanctions_come_from_an_iterable_or_a_file(net, alice, bob, tmp_path):
    regulator, file = net.regulator, tmp_path / "list.txt"
    file.write_text(f"{bob.address}\n")
    regulator.add_sanctions({alice.address})
    view = regulator.replace_sanctions(file)
    assert [entry.address for entry in regulator.policy()[1] if entry.sanctioned] == [bob.address]
    assert regulator.policy_status()[0][0] == view
    with pytest.raises(paxpay.SanctionedError):
        alice.pay(bob.address, 1)
    with pytest.raises(paxpay.InvalidInputError, match="row 2"):
        regulator.remove_sanctions([bob.address, "nobody"])
    regulator.remove_sanctions([bob.address])
    assert alice.pay(bob.address, 1).status == Status.CONFIRMED


def test_a_waiver_finishes_a_held_transfer(impatient_net):
    net = impatient_net
    alice, bob = net.wallet(funds=100), net.wallet()
    for number in (1, 2, 3, 4):
        net.stall_validator(number)
    sent = alice.pay(bob.address, 30)
    for number in (2, 3, 4):
        net.start_validator(number)
    # With validator 1 down, the wallet cannot rule out that it has signed, and so cannot drop the transfer.
    net.stop_validator(1)
    net.regulator.set_limits(per_transfer=29)
    assert [report.status for report in alice.sync().resumed] == [Status.HELD]

    request = alice.waiver_request(sent.id)
    assert net.regulator.review_waiver(request).payments == [(bob.address, 30)]
    with pytest.raises(paxpay.InvalidInputError, match="may never have been sent"):
        net.regulator.waive(request)
    assert alice.resume(sent.id, waiver=net.regulator.waive(request, check=False)).status == Status.CONFIRMED
    assert synced(bob) == "30.00"


def test_a_plain_network_has_its_own_asset_and_no_regulator():
    with paxpay.Devnet(validators=1, plain=True, asset="JPY", decimals=0, simulated_proofs=True) as net:
        network = paxpay.Network.from_text(net.network.text)
        assert (network.id, network.asset, network.decimals) == (net.network.id, "JPY", 0)
        assert (network.is_regulated, synced(net.wallet(funds=500))) == (False, "500")
        with pytest.raises(paxpay.InvalidInputError, match="no regulator"):
            net.regulator.accounts()


def test_a_key_from_another_run_is_minted_only_on_purpose(net, bob):
    rows = [{"address": bob.address, "amount": 20, "key": "dep-1"}]
    net.issuer.mint(bob.address, 20, reference="dep-1")
    with pytest.raises(paxpay.KeyConflictError, match="dep-1"):
        net.issuer.mint_many(rows, run="monday")
    assert net.issuer.mint_many(rows, run="monday", repeat_keys=True).complete
    assert synced(bob) == "40.00"


def test_an_account_is_retired_and_moves_to_a_new_address(net, alice, tmp_path):
    regulator = net.regulator
    old, new = (paxpay.Wallet.create(tmp_path / name, net.network, passphrase=PASSPHRASE) for name in "ab")
    with old, new:
        regulator.attest(old.address, identity="Dora")
        regulator.retire("Dora")
        account = regulator.reopen(new.address, identity="Dora", opening_total=7, forget=True)
        assert (account.opening_total, account.warning) == (7, None)
        with pytest.raises(paxpay.SanctionedError, match="closed"):
            alice.pay(old.address, 1)
        regulator.open_addresses([old.address])
        regulator.close_addresses([new.address])
        assert [entry.address for entry in regulator.policy()[1] if entry.closed] == [new.address]


def test_limits_renew_with_the_period_and_can_be_lifted(net, alice, bob):
    regulator = net.regulator
    assert regulator.set_period("2031-04").earlier_open is False
    view = regulator.set_limits(per_period=30, intake="500", transfers=5, redemptions="exempt")
    assert (view.limits[0].per_period, view.limits[0].transfers, view.relations) == (30, 5, [3])
    alice.pay(bob.address, 30)
    with pytest.raises(paxpay.OverLimitError, match="sending limit"):
        alice.pay(bob.address, "0.01")
    left = alice.allowance()
    assert (left.per_period_left, left.intake_left, left.transfers_left) == (0, 400, 4)

    assert regulator.set_period(left.renews, close_earlier=False).earlier_period == "2031-04"
    assert [view.period for view in regulator.policy_diff().periods] == ["2031-04", "2031-05"]
    assert alice.pay(bob.address, 30).status == Status.CONFIRMED
    lifted = regulator.set_limits(per_period="none", transfers="none").limits[0]
    assert (lifted.per_period, lifted.transfers, lifted.intake) == (None, None, 500)
    with pytest.raises(paxpay.InvalidInputError, match="never go back"):
        regulator.set_period("2031-04")
    with pytest.raises(paxpay.NotFoundError):
        alice.prove("disclose", challenge="why", generation=1)


def test_a_bounced_payout_is_returned_and_everything_can_be_paid(net, alice, bob):
    redemption = alice.redeem(10, to="account 1").id
    alice.flush()
    net.issuer.settle(redemption)
    assert net.issuer.reject(redemption, bounced=True).to == alice.address
    assert alice.pay(bob.address, alice.whole_balance()).amount == 100
    with pytest.raises(paxpay.InsufficientFundsError):
        alice.whole_balance()


def test_a_cursor_that_is_not_the_folder_s_is_refused(alice):
    with pytest.raises(paxpay.InvalidInputError, match="cursor"):
        next(alice.events(10**9))
