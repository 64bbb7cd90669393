"""A first payment, with real proofs, on a throwaway network inside this process."""

from decimal import Decimal

import paxpay

with paxpay.Devnet() as net:
    alice, bob = net.wallet(funds="100.00"), net.wallet()

    # With a key, a retry after a crash or Ctrl-C cannot pay twice.
    sent = alice.pay(bob.address, Decimal("12.50"), memo="lunch", key="order-17")
    print(f"The payment is {sent.status}.")

    for payment in bob.sync().received:
        print(f"Bob received {payment.amount} for {payment.memo}.")
    print(f"Alice has {alice.balance().available} left.")
