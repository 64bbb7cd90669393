"""Signals, other threads, panics and forks."""

import os
import queue
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from support import python, synced

import paxpay
from paxpay import _native


@contextmanager
def ctrl_c_after(wait):
    """Expects its body to be interrupted, by a real signal that is sent once `wait` returns."""
    thread = threading.Thread(target=lambda: (wait(), os.kill(os.getpid(), signal.SIGINT)), daemon=True)
    # A shell starts its background jobs with this signal ignored.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):  # noqa: PT012
        thread.start()
        yield
    signal.signal(signal.SIGINT, earlier)


def test_ctrl_c_ends_a_wait_of_an_hour_and_frees_the_wallet():
    with paxpay.Devnet(plain=True, simulated_proofs=True, timeout=3600) as net:
        alice, bob = net.wallet(funds=100), net.wallet()
        for number in (1, 2):
            net.stop_validator(number)
        with ctrl_c_after(lambda: time.sleep(0.5)):
            alice.pay(bob.address, 30, key="rent")
        for number in (1, 2):
            net.start_validator(number)
        assert alice.pay(bob.address, 30, key="rent").status == "confirmed"
        assert (synced(alice), synced(bob)) == ("70.00", "30.00")


@pytest.mark.real_proofs
def test_ctrl_c_does_not_wait_for_a_proof_and_loses_nothing():
    fractions, listeners = queue.SimpleQueue(), set()

    def listen(progress):
        listeners.add(threading.current_thread())
        if (progress.stage, progress.circuit) == (paxpay.Stage.PROVE, "standard"):
            fractions.put(progress.fraction)

    def heard():
        return [fractions.get() for _ in range(fractions.qsize())]

    with paxpay.Devnet(plain=True, on_progress=listen) as net:
        alice, bob = net.wallet(funds=100), net.wallet()
        with ctrl_c_after(fractions.get):
            alice.pay(bob.address, 30, key="rent")
        assert 1 not in heard()
        assert alice.pay(bob.address, 30, key="rent").status == "confirmed"
        assert 1 in heard()
        assert (synced(alice), synced(bob), listeners) == ("70.00", "30.00", {threading.main_thread()})


@pytest.mark.real_proofs
def test_a_failing_progress_callback_is_logged_and_stops_nothing(caplog):
    with paxpay.Devnet(plain=True, on_progress=lambda _: 1 / 0) as net:
        assert synced(net.wallet(funds=1)) == "1.00"
    assert "ZeroDivisionError" in caplog.text


def test_a_waiting_thread_does_not_hold_the_gil(bob):
    job = bob._native.next_event(0)
    with ThreadPoolExecutor(1) as threads:
        ended = threads.submit(job.wait, 60_000)
        time.sleep(0.2)
        bob.close()
        # With the GIL held, the wait would have run out before this thread could end the job.
        assert ended.result()


def test_a_panic_is_an_exception_and_later_calls_work(bob):
    with pytest.raises(paxpay.InternalError, match="a bug in PaxPay"):
        bob._call_without_result(_native.panicking_job()).block()
    assert synced(bob) == "0.00"


FORKS = """
import os, sys, paxpay

def attempt(call):
    try:
        call()
    except paxpay.Error as error:
        print(error.code, flush=True)

# The children exit as any program does, so they drop whatever they have inherited.
if os.fork() == 0:
    sys.exit(attempt(lambda: paxpay.Wallet.open("none", passphrase="p")))
os.wait()

net = paxpay.Devnet(validators=1, plain=True, simulated_proofs=True)
wallet = net.wallet(funds=5)
if os.fork() == 0:
    print(repr(wallet))
    for call in (wallet.sync, wallet.close, net.wallet, paxpay.Devnet):
        attempt(call)
    del wallet, net, call
    sys.exit()
print(os.wait()[1], wallet.pay(wallet.address, 1).status, wallet.folder.exists())
net.close()
"""


def test_a_child_forked_after_first_use_is_refused_and_harms_nothing(tmp_path):
    lines = python("-c", FORKS, cwd=tmp_path).stdout.splitlines()
    assert lines == ["not_found", "<Wallet forked>", *["forked"] * 4, "0 confirmed True"]
