"""Pays a CSV file with the columns address, amount and, if you like, memo.

Run it again after any failure: it pays only the rows that are missing. The passphrase comes from
PAXPAY_PASSPHRASE or a prompt.
"""

import argparse
import getpass
import os
import sys
from pathlib import Path

import paxpay


def show(progress: paxpay.Progress) -> None:
    """Keeps one line of the terminal up to date."""
    if sys.stderr.isatty():
        line = f"{progress.stage} {progress.circuit}: {progress.fraction:.0%}"
        print(f"\r{line}\x1b[K", end="\n" if progress.fraction == 1 else "", file=sys.stderr)


def pay(wallet: paxpay.Wallet, sheet: Path, month: str, dry_run: bool) -> bool:
    """Says what became of each row, and returns whether all went well."""
    payout = wallet.pay_many(sheet, run=month, dry_run=dry_run)
    print(f"{payout.due} of {payout.total} {wallet.network.asset} was due. Proofs: {payout.proofs}.")
    for row in payout.rows:
        print(f"line {row.line}: {row.amount} {row.status}{' earlier' if row.earlier else ''}")
    if payout.stopped:
        print(f"Stopped, and safe to run again: {payout.stopped}", file=sys.stderr)
    return dry_run or payout.complete


def main() -> None:
    """Reads the command line, and pays."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wallet", type=Path, help="the wallet's folder")
    parser.add_argument("sheet", type=Path, help="the CSV file")
    parser.add_argument("month", help="names the run, so that next month's equal rows are paid again")
    parser.add_argument("--dry-run", action="store_true", help="make every check, and pay nothing")
    arguments = parser.parse_args()
    passphrase = os.environ.get("PAXPAY_PASSPHRASE") or getpass.getpass("Passphrase: ")
    try:
        with paxpay.Wallet.open(arguments.wallet, passphrase=passphrase, on_progress=show) as wallet:
            succeeded = pay(wallet, arguments.sheet, arguments.month, arguments.dry_run)
    except paxpay.Error as error:
        sys.exit(f"{error.code}: {error}")
    sys.exit(0 if succeeded else 3)


if __name__ == "__main__":
    main()
