"""Context managers that close their object."""

from abc import ABC, abstractmethod
from collections.abc import Coroutine
from typing import Any, Self


class Closing(ABC):
    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClosing(ABC):
    @abstractmethod
    def close(self) -> Coroutine[Any, Any, None]: ...

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
