import json
import os
import subprocess
from contextlib import contextmanager
from decimal import Decimal

import pytest
from support import PASSPHRASE, cli, run, synced

import paxpay


@contextmanager
def helper(validators, key):
    network = validators.folder / "network.toml"
    command = ["paxpay", "prover", "serve", "--network", network, "--listen", "127.0.0.1:0", "--tls-key", key]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.terminate()
    assert process.returncode == 0


@pytest.mark.real_proofs
def test_wallets_pay_through_helpers_and_fetch_no_proving_key(validators, tmp_path):
    folder, cache = tmp_path / "alice", tmp_path / "cache"
    address = cli("wallet", "--dir", folder, "create", "--network", validators.file)["address"]
    issuer = ["issuer", "--network", validators.folder / "network.toml", "--key", validators.issuer_key]
    cli(*issuer, "mint", address, "10", "--reference", "opening")
    payee = cli("wallet", "--dir", tmp_path / "bob", "create", "--network", validators.file)["address"]

    with helper(validators, tmp_path / "1.pem") as first:
        with helper(validators, tmp_path / "2.pem") as second:
            command = ["paxpay", "--json", "wallet", "--dir", folder, "--helper", first, "--helper", second]
            paid = run(*command, "pay", payee, "1", env=os.environ | {"XDG_CACHE_HOME": str(cache)})
            assert json.loads(paid.stdout)["status"] == "confirmed"
            assert "they learn the spending key" in paid.stderr

        with paxpay.Wallet.open(
            folder, passphrase=PASSPHRASE, helpers=[first, second], key_cache=cache
        ) as alice:
            with pytest.raises(paxpay.HelperError, match=second.split("@")[1]):
                alice.pay(payee, Decimal(2))
            assert synced(alice) == "9.00"

        with helper(validators, tmp_path / "2.pem") as again:
            assert again.split("@")[0] == second.split("@")[0]
            with paxpay.Wallet.open(
                folder, passphrase=PASSPHRASE, helpers=[first, again], key_cache=cache
            ) as alice:
                alice.pay(payee, Decimal(2))
                assert synced(alice) == "7.00"
    assert not cache.exists()


def test_a_bad_choice_of_helpers_is_refused():
    with pytest.raises(TypeError, match="not one str"):
        paxpay.Devnet(simulated_proofs=True, helpers="helper.example:7200")
    with pytest.raises(paxpay.InvalidInputError, match="PIN@HOST:PORT"):
        paxpay.Devnet(simulated_proofs=True, helpers=["helper.example:7200"])
    with pytest.raises(paxpay.InvalidInputError, match="at least two"):
        paxpay.Devnet(simulated_proofs=True, helpers=[f"{'ab' * 32}@helper.example:7200"])
