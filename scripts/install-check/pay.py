"""pay.py NETWORK_FILE ISSUER_KEY PAYEE: mints for a new wallet, which pays 10.00."""

import sys
import tempfile
from pathlib import Path

import paxpay

network_file, issuer_key, payee = sys.argv[1:]
reports: list[paxpay.Progress] = []
with tempfile.TemporaryDirectory() as home:
    network = paxpay.Network.open(network_file, key_cache=Path(home, "keys"), on_progress=reports.append)
    with (
        paxpay.Issuer.open(network, issuer_key) as issuer,
        paxpay.Wallet.create(Path(home, "wallet"), network, passphrase="install-check") as wallet,
    ):
        issuer.mint(wallet.address, "10.00", reference=home)
        assert wallet.pay(payee, "10.00").status == paxpay.Status.CONFIRMED
assert any(report.stage == paxpay.Stage.DOWNLOAD for report in reports), "no key came from the validators"
