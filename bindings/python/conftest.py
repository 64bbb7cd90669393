"""Fixtures for the tests, and for the examples in the package's docstrings."""

import pytest
from support import PASSPHRASE, Validators

import paxpay


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.setenv("PAXPAY_PASSPHRASE", PASSPHRASE)
    for name in ("PAXPAY_PROXY", "PAXPAY_KEYS_DIR", "PAXPAY_WALLET", "PAXPAY_HELPERS"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def net():
    with paxpay.Devnet(simulated_proofs=True) as net:
        yield net


@pytest.fixture
def impatient_net():
    """Gives up soon on validators that are stopped."""
    with paxpay.Devnet(simulated_proofs=True, timeout=3) as net:
        yield net


@pytest.fixture
def alice(net):
    return net.wallet(funds="100.00")


@pytest.fixture
def bob(net):
    return net.wallet()


@pytest.fixture
def validators(tmp_path):
    with Validators(tmp_path) as validators:
        yield validators


@pytest.fixture(scope="session")
def shared_net():
    with paxpay.Devnet(simulated_proofs=True) as net:
        yield net


@pytest.fixture(autouse=True)
def names_in_examples(request, environment, doctest_namespace):
    """Gives each example the names that the package's docstring promises.

    The examples share one devnet to save time. So that their order does not matter, each gets new wallets,
    and none may change the limits of tier 0, which those wallets are in.
    """
    if not isinstance(request.node, pytest.DoctestItem):
        yield
        return
    net, folder = request.getfixturevalue("shared_net"), request.getfixturevalue("tmp_path")
    with net.wallet(funds="100.00") as alice, net.wallet() as bob:
        doctest_namespace.update(paxpay=paxpay, net=net, alice=alice, bob=bob, folder=folder)
        yield
