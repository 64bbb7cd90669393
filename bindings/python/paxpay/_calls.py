"""Calls under way. Each method is written once, and waited for by blocking or under asyncio."""

import asyncio
import itertools
import json
import weakref
from collections.abc import Callable
from typing import Any, Generic, Self, TypeVar, cast

from ._decoding import decode
from ._native import Bell, Job
from ._options import Context

N = TypeVar("N")
T = TypeVar("T")

# How often a waiting thread looks for signals and progress. A call's end wakes it at once.
_TICK_MS = 50
# How often a coroutine with no listener looks for word of what its call is waiting for.
_NOTICE_SECONDS = 1.0


class _Waiters:
    """One event loop's waiting calls, and the bell that wakes them."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.bell = Bell()
        self.waiting: dict[int, asyncio.Future[None]] = {}
        loop.add_reader(self.bell.fileno(), self._answer)

    def _answer(self) -> None:
        for ticket in self.bell.take():
            if (rung := self.waiting.get(ticket)) and not rung.done():
                rung.set_result(None)


_waiters: weakref.WeakKeyDictionary[asyncio.AbstractEventLoop, _Waiters] = weakref.WeakKeyDictionary()
_tickets = itertools.count()


class Call(Generic[T]):
    """A native job. If waiting for it is interrupted, it is cancelled."""

    def __init__(self, job: Job, context: Context, convert: Callable[[Any], T]) -> None:
        self._job, self._context, self._convert = job, context, convert

    def _result(self) -> T:
        self._context.report_progress()
        return self._convert(self._job.result())

    def block(self) -> T:
        try:
            while not self._job.wait(_TICK_MS):
                self._context.report_progress()
        finally:
            self._job.cancel()
        return self._result()

    async def finish(self) -> T:
        try:
            loop, ticket = asyncio.get_running_loop(), next(_tickets)
            waiters = _waiters.get(loop) or _waiters.setdefault(loop, _Waiters(loop))
            tick = _TICK_MS / 1000 if self._context.listener else _NOTICE_SECONDS
            while not self._job.watch(waiters.bell, ticket):
                rung = waiters.waiting[ticket] = loop.create_future()
                try:
                    await asyncio.wait([rung], timeout=tick)
                finally:
                    del waiters.waiting[ticket]
                self._context.report_progress()
        finally:
            self._job.cancel()
        return self._result()


class Handle(Generic[N]):
    """An object with a native one behind it."""

    _native: N
    _context: Context

    def __init__(self) -> None:
        raise TypeError(f"use {type(self).__name__}.open")

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"

    def __reduce__(self) -> str:
        raise TypeError(f"a {type(self).__name__} cannot be copied or pickled; open it again instead")

    @classmethod
    def _around(cls, native: N, context: Context) -> Self:
        handle = cls.__new__(cls)
        handle._native, handle._context = native, context
        return handle

    @classmethod
    def _opening(cls, job: Job, context: Context) -> Call[Self]:
        return Call(job, context, lambda native: cls._around(native, context))

    def _call(self, job: Job, kind: type[T]) -> Call[T]:
        return Call(job, self._context, lambda text: cast(T, decode(kind, json.loads(text))))

    def _do(self, job: Job) -> Call[None]:
        return Call(job, self._context, lambda _: None)
