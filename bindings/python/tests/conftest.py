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
