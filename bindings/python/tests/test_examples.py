"""The examples, and the code of the README and the manual."""

import re

import pytest
from support import PASSPHRASE, ROOT, cli, free_ports, python, run, synced

import paxpay

EXAMPLES = ROOT / "examples/python"
pytestmark = pytest.mark.real_proofs


def code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


def test_the_readmes_python():
    (code,) = code_blocks("README.md", "python")
    assert "assert bob.balance()" in code
    exec(code, {})


def test_the_readmes_commands(tmp_path):
    (commands,) = [block for block in code_blocks("README.md", "sh") if "paxpay network init" in block]
    # Making fresh proving keys would take a minute, and the default ports may be taken.
    commands = re.sub("network init.*", rf"\g<0> --insecure-dev-keys --base-port {free_ports(4)}", commands)
    script = f"trap 'kill $!; wait' EXIT\n{commands}paxpay wallet --dir bob balance --json"
    assert '"available":"12.50"' in run("bash", "-ec", script, cwd=tmp_path).stdout


def test_the_manuals_python(validators, tmp_path):
    made = cli("wallet", "--dir", tmp_path / "bob", "create", "--network", validators.file)
    cli("wallet", "--dir", tmp_path / "alice", "create", "--network", validators.folder / "network.toml")
    alice = cli("wallet", "--dir", tmp_path / "alice", "address")["address"]
    issuer = ("issuer", "--network", validators.folder / "network.toml", "--key", validators.issuer_key)
    cli(*issuer, "mint", alice, "100", "--reference", "opening")
    code = "\n".join([f"bob = {made['address']!r}", *code_blocks("docs/python.md", "python")])
    lines = python("-c", code, cwd=tmp_path).stdout.splitlines()
    assert lines == ["3.20 coffee", "confirmed 87.50", "True", "5.00 tea"]


def test_the_quick_start():
    lines = python(EXAMPLES / "quickstart.py").stdout.splitlines()
    assert lines == ["The payment is confirmed.", "Bob received 12.50 for lunch.", "Alice has 87.50 left."]


def test_the_audit():
    lines = python(EXAMPLES / "audit.py").stdout.splitlines()
    assert lines == ["The rent was paid. Entries shown: 0.", "A false statement has no proof."]


def test_the_payroll_needs_only_the_network_file_and_pays_once(validators, tmp_path):
    network, sheet, cache = paxpay.Network.open(validators.file), tmp_path / "march.csv", tmp_path / "cache"
    firm, worker = (paxpay.Wallet.create(tmp_path / name, network, passphrase=PASSPHRASE) for name in "ab")
    with paxpay.Issuer.open(
        paxpay.Network.open(validators.folder / "network.toml"), validators.issuer_key
    ) as issuer:
        issuer.mint(firm.address, 100, reference="opening")

    def payroll(amount, status=0):
        sheet.write_text(f"Name;Address;Amount\nBob;{worker.address};{amount}\n")
        arguments = EXAMPLES / "payroll.py", firm.folder, sheet, "march"
        return python(*arguments, variables={"XDG_CACHE_HOME": str(cache)}, status=status)

    assert "invalid_input: line 2" in payroll("much", status=1).stderr
    assert payroll("12,50").stdout == "12.50 of 12.50 EUR was due. Proofs: 1.\nline 2: 12.50 confirmed\n"
    assert (
        payroll("12,50").stdout == "0.00 of 12.50 EUR was due. Proofs: 0.\nline 2: 12.50 confirmed earlier\n"
    )
    assert synced(worker) == "12.50"
    assert [*cache.glob("paxpay/keys/*.pk")], "the proving key was not fetched"
