import json
import os
import random
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

ROOT = Path(__file__).parents[3]
PASSPHRASE = "a passphrase for tests"


def synced(wallet):
    wallet.sync()
    return str(wallet.balance().available)


def run(*command, status=0, **options):
    ended = subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
    assert ended.returncode == status, ended.stdout + ended.stderr
    return ended


def python(*arguments, variables=(), **options):
    return run(sys.executable, *arguments, env=os.environ | dict(variables), **options)


def cli(*arguments):
    return json.loads(run("paxpay", "--json", *arguments).stdout)


def free_ports(count):
    """The first of consecutive loopback ports, below those that outgoing connections draw from."""
    for first in random.sample(range(10_000, 30_000), 100):
        with ExitStack() as sockets, suppress(OSError):
            for port in range(first, first + count):
                sockets.enter_context(socket.socket()).bind(("127.0.0.1", port))
            return first
    raise AssertionError("no free ports were found")


class Validators:
    """A plain network of four validator processes. `file` has no keys beside it."""

    def __init__(self, home):
        self.folder, self.file = home / "net", home / "network.toml"
        self.issuer_key = self.folder / "issuer.key"
        cli("network", "init", self.folder, "--plain", "--insecure-dev-keys", f"--base-port={free_ports(4)}")
        self.file.write_text((self.folder / "network.toml").read_text())

    def __enter__(self):
        self.process = subprocess.Popen(["paxpay", "network", "up", self.folder], stdout=subprocess.PIPE)
        assert b"validators are up" in self.process.stdout.readline()
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.communicate()
