"""With the command line, and validators that are processes."""

import fcntl
import logging

import pytest
from support import PASSPHRASE, cli, synced

import paxpay


@pytest.mark.real_proofs
def test_wallets_of_the_command_line_and_of_python_open_in_each_other(validators, tmp_path):
    network = paxpay.Network.open(validators.folder / "network.toml")
    made = cli("wallet", "--dir", tmp_path / "alice", "create", "--network", validators.file)
    with (
        paxpay.Wallet.open(
            tmp_path / "alice", passphrase=PASSPHRASE, key_folders=[validators.folder / "keys"]
        ) as alice,
        paxpay.Wallet.create(tmp_path / "bob", network, passphrase=PASSPHRASE) as bob,
        paxpay.Issuer.open(network, validators.issuer_key) as issuer,
    ):
        assert (alice.address, alice.phrase().reveal()) == (made["address"], made["phrase"])
        issuer.mint(alice.address, 100, reference="opening")
        alice.pay(bob.address, 30)
        assert cli("wallet", "--dir", bob.folder, "pay", alice.address, "12.50")["status"] == "confirmed"
        assert (synced(alice), synced(bob)) == ("82.50", "17.50")


def test_a_new_key_for_the_issuer_reaches_networks_and_wallets(validators, tmp_path):
    publisher, fetcher, told = (paxpay.Network.open(validators.file) for _ in range(3))
    wallet = paxpay.Wallet.create(tmp_path / "w", paxpay.Network.open(validators.file), passphrase=PASSPHRASE)
    update, proposal = ("network", "update", "--network", validators.file), tmp_path / "proposal"
    key = paxpay.Issuer.replace_key(publisher, validators.issuer_key)
    cli(*update, "propose", "--issuer-key", key, "--out", proposal)
    for number in (1, 2, 3):
        cli(*update, "sign", proposal, "--key", validators.folder / f"validator-{number}/validator.key")

    told.update(proposal.read_text())
    wallet.update_network(proposal.read_text())
    assert len(publisher.publish_update(proposal.read_text())) <= 1
    assert fetcher.version == 1
    fetcher.fetch_update()
    assert [network.version for network in (publisher, fetcher, told, wallet.network)] == [2] * 4


def test_a_call_logs_what_it_waits_for(alice):
    notices = []

    class Releasing(logging.Handler):
        def emit(self, record):
            notices.append(record.getMessage())
            fcntl.flock(lock, fcntl.LOCK_UN)

    handler = Releasing()
    logging.getLogger("paxpay").addHandler(handler)
    try:
        with (alice.folder / "wallet.lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            alice.sync()
    finally:
        logging.getLogger("paxpay").removeHandler(handler)
    assert "is using this wallet" in notices[0]
