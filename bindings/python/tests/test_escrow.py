"""Escrow and arbiters."""

import asyncio
from decimal import Decimal

import pytest
from support import synced

import paxpay
from paxpay import EscrowState, Party, aio


def test_a_contract_is_released_and_another_is_decided(net, alice, bob, tmp_path):
    with paxpay.Arbiter.create(net.network, tmp_path / "arbiter.key") as arbiter:
        request = bob.escrow_request(10, memo="a bicycle")
        sale = alice.open_escrow(request, arbiter=arbiter.key, key="sale")
        dispute = alice.open_escrow(bob.address, 20, arbiter=arbiter.key, terms=b"a boat")
        assert alice.open_escrow(request, arbiter=arbiter.key, key="sale") == sale
        assert alice.balance().in_escrow == 30

        assert bob.escrow(sale.text, offline=True).state == EscrowState.DOUBTFUL
        bob.accept_arbiter(arbiter.key)
        seen = bob.escrow(sale.text)
        assert (seen.state, seen.role, seen.amount) == (EscrowState.FUNDED, Party.PAYEE, Decimal(10))
        assert seen.has_terms(b"a bicycle")
        assert sale.text not in repr(seen) + str(seen)
        assert bob.claim_escrow(sale.id, alice.release_escrow(sale.id)).state == EscrowState.PAID

        with pytest.raises(paxpay.InvalidInputError, match="only the arbiter"):
            bob.refund_escrow(dispute.text)
        assert arbiter.review(dispute.text).has_terms(b"a boat")
        alice.claim_escrow(dispute.text, arbiter.decide(dispute.text, winner=Party.PAYER).verdict)

    with paxpay.Arbiter.open(net.network, tmp_path / "arbiter.key") as arbiter:
        with pytest.raises(paxpay.AlreadyExistsError):
            arbiter.decide(dispute.text, winner="payee")
        assert [decision.id for decision in arbiter.decisions()] == [dispute.id]
    assert (synced(alice), synced(bob)) == ("90.00", "10.00")


def test_a_refund_under_asyncio(tmp_path):
    async def story():
        async with (
            aio.Devnet(validators=1, plain=True, simulated_proofs=True) as net,
            await aio.Arbiter.create(net.network, tmp_path / "arbiter.key") as arbiter,
        ):
            alice, bob = await net.wallet(funds=100), await net.wallet()
            escrow = await alice.open_escrow(await bob.escrow_request(), 10, arbiter=arbiter.key)
            await alice.claim_escrow(escrow.text, await bob.refund_escrow(escrow.text))
            await bob.sync()
            assert [escrow.state for escrow in await bob.escrows()] == [EscrowState.REFUNDED]

    asyncio.run(story())
