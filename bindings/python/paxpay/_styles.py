"""Derives a blocking method and a coroutine from one definition.

A base class such as `WalletBase` defines each operation once, as a function that starts a `Call` and does not
wait for it. A subclass that also inherits from `Blocking` gets a method that blocks until the call ends. One
that inherits from `Async` gets a coroutine instead.

Type checkers do not run that derivation, so the overloads of `__get__` below describe its outcome to them.
"""

import functools
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine
from typing import (
    TYPE_CHECKING,
    Any,
    Concatenate,
    Generic,
    ParamSpec,
    Self,
    TypeAlias,
    TypeVar,
    get_args,
    overload,
)

from ._calls import Call

P = ParamSpec("P")
T = TypeVar("T")
B = TypeVar("B", bound="Blocking")
A = TypeVar("A", bound="Async")
Awaited: TypeAlias = Coroutine[Any, Any, T]


class _Definition:
    """Holds an operation's definition until a subclass of `Blocking` or `Async` makes a method of it."""

    def __init__(self, start: Any) -> None:
        self.start = start


class operation(_Definition, Generic[P, T]):
    """Marks a method that starts a `Call`. Its callers get the call's result."""

    if TYPE_CHECKING:

        def __init__(self, start: Callable[Concatenate[Any, P], Call[T]]) -> None: ...
        @overload
        def __get__(self, instance: "Blocking", owner: Any) -> Callable[P, T]: ...
        @overload
        def __get__(self, instance: "Async", owner: Any) -> Callable[P, Awaited[T]]: ...
        @overload
        def __get__(self, instance: None, owner: type[B]) -> Callable[Concatenate[B, P], T]: ...
        @overload
        def __get__(self, instance: None, owner: type[A]) -> Callable[Concatenate[A, P], Awaited[T]]: ...
        def __get__(self, instance: Any, owner: Any) -> Any: ...


class opener(_Definition, Generic[P]):
    """Like `operation`, for a class method whose result is an instance of the class."""

    if TYPE_CHECKING:

        def __init__(self, start: Callable[Concatenate[Any, P], Call[Any]]) -> None: ...
        @overload
        def __get__(self, instance: Any, owner: type[B]) -> Callable[P, B]: ...
        @overload
        def __get__(self, instance: Any, owner: type[A]) -> Callable[P, Awaited[A]]: ...
        def __get__(self, instance: Any, owner: Any) -> Any: ...


class static_operation(_Definition, Generic[P, T]):
    """Like `operation`, for a static method."""

    if TYPE_CHECKING:

        def __init__(self, start: Callable[P, Call[T]]) -> None: ...
        @overload
        def __get__(self, instance: Any, owner: type[B]) -> Callable[P, T]: ...
        @overload
        def __get__(self, instance: Any, owner: type[A]) -> Callable[P, Awaited[T]]: ...
        def __get__(self, instance: Any, owner: Any) -> Any: ...


def _add_methods(cls: type, wait_for: Callable[[Callable[..., Call[Any]]], Any]) -> None:
    """Gives `cls` an ordinary method for each operation, which `help`, `inspect` and mocks understand."""
    for name in dir(cls):
        definition = inspect.getattr_static(cls, name)
        if not isinstance(definition, _Definition):
            continue
        start = inspect.unwrap(definition.start)
        method = functools.wraps(start)(wait_for(start))
        method.__qualname__ = f"{cls.__qualname__}.{name}"
        # The definition returns a `Call`, but `help` should show the result that callers get.
        signature = inspect.signature(start)
        (result,) = get_args(signature.return_annotation)
        method.__signature__ = signature.replace(return_annotation=result)  # type: ignore[attr-defined]
        takes_no_instance = isinstance(definition.start, classmethod | staticmethod)
        setattr(cls, name, type(definition.start)(method) if takes_no_instance else method)


class Blocking:
    """Makes each operation of a subclass a method that blocks until its call ends."""

    def __init_subclass__(cls, **options: Any) -> None:
        def wait_for(start: Callable[P, Call[T]]) -> Callable[P, T]:
            def method(*args: P.args, **kwargs: P.kwargs) -> T:
                return start(*args, **kwargs).block()

            return method

        super().__init_subclass__(**options)
        _add_methods(cls, wait_for)


class Async:
    """Makes each operation of a subclass a coroutine."""

    def __init_subclass__(cls, **options: Any) -> None:
        def wait_for(start: Callable[P, Call[T]]) -> Callable[P, Awaited[T]]:
            async def method(*args: P.args, **kwargs: P.kwargs) -> T:
                return await start(*args, **kwargs).finish()

            return method

        super().__init_subclass__(**options)
        _add_methods(cls, wait_for)


class Closing(Blocking, ABC):
    """A blocking object that ``with`` closes."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClosing(Async, ABC):
    """An asyncio object that ``async with`` closes."""

    @abstractmethod
    def close(self) -> Awaited[None]: ...

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
