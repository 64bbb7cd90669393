"""The options for reaching a network, and the reporting of progress."""

import logging
import math
from collections.abc import Callable, Iterable
from typing import TypedDict

from . import _native
from ._inputs import StrPath
from .errors import InvalidInputError
from .records import Progress, Stage

log = logging.getLogger("paxpay")


class Options(TypedDict, total=False):
    """The keyword arguments that `Network.open`, `Network.from_text`, `Wallet.open` and `Devnet` share."""

    timeout: float
    """For how many seconds a silent validator is retried: by default 15, or 60 through a proxy."""
    proxy: str
    """A SOCKS5 proxy's ``host:port``, ``"tor"`` or ``"none"``. By default it is ``PAXPAY_PROXY``, then what
    the wallet remembers, and then the system's Tor. An issuer and a regulator need none."""
    key_folders: Iterable[StrPath]
    """More folders to look for proving keys in."""
    key_cache: StrPath
    """Where fetched proving keys are kept. By default, ``paxpay/keys`` in the user's cache."""
    helpers: Iterable[str]
    """Two to eight machines that do most of each proof's work, each as ``PIN@HOST:PORT``. If all of
    them collude, they learn the spending key."""
    table_memory_mb: int
    """Megabytes that a wallet which stays open may spend on tables for quicker proofs. By default, none."""
    proof_memory_mb: int
    """The most megabytes that a proof may need, which rules out the wider shapes. By default, no limit."""
    on_progress: Callable[[Progress], object]
    """Called with the progress of long jobs, on a thread or event loop that is waiting for a call."""


class Context:
    """The settings and the progress listener that all objects opened from one network share."""

    def __init__(self, options: Options) -> None:
        if unknown := options.keys() - Options.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        timeout, folders = options.get("timeout"), options.get("key_folders", ())
        if timeout is not None and not 0 < timeout <= 3600:
            raise InvalidInputError("the timeout must be above 0 and at most 3600 seconds")
        if isinstance(folders, str):
            raise TypeError("key_folders is a list of folders, not one str")
        helpers = options.get("helpers", ())
        if isinstance(helpers, str):
            raise TypeError("helpers is a list of helpers, not one str")
        memory = options.get("table_memory_mb", 0), options.get("proof_memory_mb")
        if not all(megabytes is None or 0 <= megabytes < 2**32 for megabytes in memory):
            raise InvalidInputError("an amount of memory must be from 0 to 4294967295 megabytes")
        timeout_ms = None if timeout is None else math.ceil(timeout * 1000)
        self.settings = _native.Settings(
            timeout_ms, options.get("proxy"), list(folders), options.get("key_cache"), list(helpers), *memory
        )
        self.listener = options.get("on_progress")
        if not (self.listener is None or callable(self.listener)):
            raise TypeError("on_progress is a function that takes a Progress")
        # This reference keeps a devnet running for as long as any of its wallets or other objects is in use.
        self.devnet: _native.Devnet | None = None

    def report_progress(self) -> None:
        """Passes on what Rust has queued: notices go to the log, and progress goes to the listener."""
        for notice in _native.take_notices():
            log.warning("%s", notice)
        if self.listener is None:
            return
        for stage, circuit, fraction in self.settings.take_progress():
            try:
                self.listener(Progress(Stage(stage), circuit, fraction))
            except Exception:
                # Raising the listener's exception would hide from the caller whether the payment was made.
                log.exception("the on_progress callback failed")
