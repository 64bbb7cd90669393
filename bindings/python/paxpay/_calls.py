"""Waits for the native module's background jobs, either by blocking or under asyncio."""

import asyncio
import itertools
import json
import socket
import weakref
from collections.abc import Callable
from typing import Any, Generic, Self, TypeVar, cast

from ._decoding import decode
from ._native import Bell, Job
from ._options import Context

N = TypeVar("N")
T = TypeVar("T")

# How often a waiting call checks for Ctrl-C and for progress. The end of its job wakes it at once.
_POLL_MS = 50
# With no progress listener, a coroutine wakes only this often, to log notices such as that another process
# holds the wallet.
_NOTICE_POLL_SECONDS = 1.0


class _Waiters:
    """The calls that wait on one event loop.

    Rust's threads never enter the interpreter. A job that ends leaves its ticket number with the `Bell`,
    which writes to a socket. While any call waits, one task reads that socket and wakes the calls with those
    tickets.
    Windows' event loop can read a socket, but cannot watch one.
    """

    def __init__(self) -> None:
        self._reader, writer = socket.socketpair()
        weakref.finalize(self, self._reader.close)
        self._reader.setblocking(False)
        writer.setblocking(False)
        self.bell = Bell(writer.detach())
        self._waiting: dict[int, asyncio.Future[None]] = {}
        self._listener: asyncio.Task[None] | None = None

    async def _listen(self, earlier: asyncio.Task[None] | None) -> None:
        # A listener that was cancelled must have let go of the socket first.
        try:
            if earlier:
                await asyncio.wait([earlier])
            while True:
                for ticket in self.bell.take():
                    if (ended := self._waiting.get(ticket)) and not ended.done():
                        ended.set_result(None)
                await asyncio.get_running_loop().sock_recv(self._reader, 4096)
        finally:
            # The task's callbacks never run if its loop closes first, and the task would keep it alive.
            self._forget(asyncio.current_task())

    def _forget(self, listener: asyncio.Task[None] | None) -> None:
        if self._listener is listener:
            self._listener = None

    async def wait(self, ticket: int, timeout: float) -> None:
        """Returns when the bell rings for `ticket`, or after `timeout` seconds."""
        loop = asyncio.get_running_loop()
        if not self._listener or self._listener.cancelling():
            self._listener = loop.create_task(self._listen(self._listener))
            self._listener.add_done_callback(self._forget)
        ended = self._waiting[ticket] = loop.create_future()
        try:
            await asyncio.wait([ended], timeout=timeout)
        finally:
            del self._waiting[ticket]
            if not self._waiting and self._listener:
                self._listener.cancel()


_waiters: weakref.WeakKeyDictionary[asyncio.AbstractEventLoop, _Waiters] = weakref.WeakKeyDictionary()
_tickets = itertools.count()


class Call(Generic[T]):
    """A native job that has been started, with the function that converts its result.

    The job is cancelled if the wait for it is interrupted, so that Ctrl-C does not leave it running.
    """

    def __init__(self, job: Job, context: Context, convert: Callable[[Any], T]) -> None:
        self._job, self._context, self._convert = job, context, convert

    def _result(self) -> T:
        self._context.report_progress()
        return self._convert(self._job.result())

    def block(self) -> T:
        """Waits on this thread, without the GIL, and returns the result."""
        try:
            while not self._job.wait(_POLL_MS):
                self._context.report_progress()
        finally:
            self._job.cancel()
        return self._result()

    async def finish(self) -> T:
        """Waits on the running event loop, and returns the result."""
        try:
            loop, ticket = asyncio.get_running_loop(), next(_tickets)
            waiters = _waiters.get(loop) or _waiters.setdefault(loop, _Waiters())
            interval = _POLL_MS / 1000 if self._context.listener else _NOTICE_POLL_SECONDS
            while not self._job.watch(waiters.bell, ticket):
                await waiters.wait(ticket, interval)
                self._context.report_progress()
        finally:
            self._job.cancel()
        return self._result()


class Handle(Generic[N]):
    """The base of each class that wraps an object of the native module."""

    _native: N
    _context: Context

    def __init__(self) -> None:
        raise TypeError(f"use {type(self).__name__}.open")

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"

    def __reduce__(self) -> str:
        raise TypeError(f"a {type(self).__name__} cannot be copied or pickled; open it again instead")

    @classmethod
    def _wrap(cls, native: N, context: Context) -> Self:
        """Makes an instance without `__init__`, which refuses to run so that users call `open` instead."""
        handle = cls.__new__(cls)
        handle._native, handle._context = native, context
        return handle

    @classmethod
    def _opening(cls, job: Job, context: Context) -> Call[Self]:
        """The call for a job that returns a native object, which becomes an instance of this class."""
        return Call(job, context, lambda native: cls._wrap(native, context))

    def _call(self, job: Job, kind: type[T]) -> Call[T]:
        """The call for a job that returns JSON, which is decoded as `kind`."""
        return Call(job, self._context, lambda text: cast(T, decode(kind, json.loads(text))))

    def _call_without_result(self, job: Job) -> Call[None]:
        return Call(job, self._context, lambda _: None)
