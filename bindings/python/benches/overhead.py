"""Times a payment from Python against one from Rust. Run it with ./x bench-python [PAIRS].

Each side pays on its own regulated devnet of four, with real proofs. They take turns, so that whatever
else the machine does falls on both.
"""

import argparse
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import paxpay


class Cost(NamedTuple):
    """One payment. The CPU time is its whole process's, validators included."""

    wall_seconds: float
    cpu_seconds: float


def cpu_seconds(process: int) -> float:
    """The user and system time of all the threads of a process."""
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure(process: int, pay: Callable[[], float]) -> Cost:
    """The cost of one call of `pay`, which pays in `process` and returns the wall time that it took."""
    before = cpu_seconds(process)
    return Cost(pay(), cpu_seconds(process) - before)


def take_turns(pairs: int) -> list[tuple[Cost, Cost]]:
    """Rust's and Python's costs, without the first pair, which loads the keys."""
    with (
        subprocess.Popen(
            "paxpay-timed-payments", stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        ) as rust,
        paxpay.Devnet() as net,
    ):
        alice, bob = net.wallet(funds=1_000_000), net.wallet()

        def from_rust() -> float:
            assert rust.stdin
            assert rust.stdout
            rust.stdin.write(b"\n")
            return float(rust.stdout.readline())

        def from_python() -> float:
            start = time.perf_counter()
            if alice.pay(bob.address, 1).status != paxpay.Status.CONFIRMED:
                raise SystemExit("a payment was not confirmed")
            seconds = time.perf_counter() - start
            alice.flush()
            return seconds

        return [(measure(rust.pid, from_rust), measure(os.getpid(), from_python)) for _ in range(1 + pairs)][
            1:
        ]


def main() -> None:
    """Prints the medians, and the quartiles of each pair's difference."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=int, nargs="?", default=20, help="how many payments each side makes")
    pairs = parser.parse_args().pairs
    if pairs < 2:
        parser.error("it takes at least two pairs")
    costs = take_turns(pairs)
    for index, clock in enumerate(("wall", "CPU")):
        seconds = [(rust[index], python[index]) for rust, python in costs]
        in_rust, in_python = map(statistics.median, zip(*seconds, strict=True))
        low, middle, high = statistics.quantiles(python / rust - 1 for rust, python in seconds)
        print(
            f"{clock:4} Rust {in_rust:.3f} s, Python {in_python:.3f} s. "
            f"Over {pairs} pairs Python takes {middle:+.1%} (quartiles {low:+.1%} and {high:+.1%})"
        )


if __name__ == "__main__":
    main()
