import asyncio
import inspect

import pytest
from support import PASSPHRASE

import paxpay
from paxpay import aio


@pytest.mark.parametrize("name", aio.__all__)
def test_every_member_has_a_twin_with_the_same_arguments(name):
    def members(kind):
        public = {name: getattr(kind, name) for name in dir(kind) if not name.startswith("_")}
        return {name: callable(it) and [*inspect.signature(it).parameters] for name, it in public.items()}

    assert members(getattr(aio, name)) == members(getattr(paxpay, name))


def test_payments_and_events_run_side_by_side(tmp_path):
    async def story():
        async with (
            aio.Devnet(simulated_proofs=True) as net,
            await aio.Wallet.create(tmp_path / "bob", net.network, passphrase=PASSPHRASE) as bob,
        ):
            alice, events = await net.wallet(funds=100), bob.events()
            first, *_ = await asyncio.gather(anext(events), *(alice.pay(bob.address, n) for n in (1, 2)))
            assert first.amount + (await anext(events)).amount == 3
            with pytest.raises(paxpay.InsufficientFundsError):
                await alice.pay(bob.address, 98)
            assert (await net.issuer.supply()).supply == 100
            assert (await net.regulator.set_limits(lifetime=3)).in_force
        assert [payment async for payment in events] == []

    asyncio.run(story())


def test_cancelling_ends_a_wait_of_an_hour_and_frees_the_wallet():
    async def story():
        async with aio.Devnet(validators=1, plain=True, simulated_proofs=True, timeout=3600) as net:
            alice = await net.wallet(funds=100)
            net.stop_validator(1)
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(alice.redeem(30, to="bank", key="once"), 0.5)
            net.start_validator(1)
            await alice.redeem(30, to="bank", key="once")
            return await alice.balance()

    assert asyncio.run(story()).available == 70


@pytest.mark.real_proofs
def test_progress_is_heard_on_the_loop():
    heard = []

    def listen(progress):
        heard.append((asyncio.get_running_loop(), progress))

    async def story():
        async with aio.Devnet(plain=True, on_progress=listen) as net:
            await net.wallet(funds=1)
        return asyncio.get_running_loop()

    loop = asyncio.run(story())
    assert heard[-1] == (loop, paxpay.Progress(paxpay.Stage.PROVE, "mint", 1))


def test_a_devnet_that_was_not_started_says_so():
    with pytest.raises(paxpay.ClosedError, match="async with"):
        asyncio.run(aio.Devnet().wallet())
