"""A tenant proves to an auditor that she paid her rent, and shows no payment."""

import secrets

import paxpay

# The transfers' proofs are simulated, to save time. The audit's proofs are always real.
with paxpay.Devnet(simulated_proofs=True) as net:
    tenant, landlord, grocer = net.wallet(funds="2000.00"), net.wallet(), net.wallet()
    tenant.pay_many([(landlord.address, "600.00"), (grocer.address, "48.20"), (landlord.address, "600.00")])

    # The challenge is fresh, so the answer must cover the history up to now.
    statement, challenge = f"sum(paid to {landlord.address}) >= 1200.00", secrets.token_hex(16)
    proof = tenant.prove(statement, challenge=challenge)

    # The auditor needs only the network file. A valid proof may be someone else's, or of something else.
    report = paxpay.Auditor(net.network).verify(proof, challenge=challenge)
    if (report.address, report.statement) != (tenant.address, statement):
        raise SystemExit("That is not what was asked.")
    print(f"The rent was paid. Entries shown: {len(report.entries)}.")

    try:
        tenant.prove("sum(paid) <= 1200.00", challenge=challenge)
    except paxpay.FalseStatementError:
        print("A false statement has no proof.")
