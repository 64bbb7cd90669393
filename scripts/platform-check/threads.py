"""Pays from several threads and event loops at once, on a Python that has no GIL."""

import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import paxpay
import paxpay.aio


async def pay_on_a_loop() -> Decimal:
    """Makes a payment under asyncio, on a network of its own, and returns what the payee has."""
    async with paxpay.aio.Devnet(simulated_proofs=True) as net:
        alice, bob = await net.wallet(funds="5.00"), await net.wallet()
        await asyncio.gather(*(alice.pay(bob.address, Decimal("1.00")) for _ in range(3)))
        await bob.sync()
        return (await bob.balance()).available


def main() -> None:
    """Fails if importing the package has turned the GIL on, or a payment goes wrong."""
    assert not getattr(sys, "_is_gil_enabled", lambda: True)()
    with paxpay.Devnet(simulated_proofs=True) as net, ThreadPoolExecutor(8) as threads:
        alice, bob = net.wallet(funds="100.00"), net.wallet()
        loops = [threads.submit(asyncio.run, pay_on_a_loop()) for _ in range(2)]
        list(threads.map(lambda _: alice.pay(bob.address, Decimal("1.00")), range(16)))
        bob.sync()
        assert bob.balance().available == Decimal("16.00")
        assert [loop.result() for loop in loops] == [Decimal("3.00")] * 2


if __name__ == "__main__":
    main()
