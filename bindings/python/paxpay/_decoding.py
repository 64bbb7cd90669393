"""The base class of records, and a decoder that builds them from the SDK's JSON by their annotations."""

import dataclasses
import functools
from collections.abc import Callable
from datetime import date, datetime
from enum import Enum
from types import NoneType, UnionType
from typing import Any, ClassVar, Literal, TypeVar, Union, cast, dataclass_transform, get_args, get_origin


class Record:
    """A value whose ``repr`` shows only what is safe in a log, and whose ``str`` is for people."""

    _repr_fields: ClassVar[tuple[str, ...]] = ()

    def __repr__(self) -> str:
        values = {name: getattr(self, name) for name in self._repr_fields}
        plain = {name: value.value if isinstance(value, Enum) else value for name, value in values.items()}
        parts = [f"{name}={value!r}" for name, value in plain.items()]
        if not vars(self).keys() <= plain.keys():
            parts.append("...")
        return f"{type(self).__name__}({', '.join(parts)})"

    def __str__(self) -> str:
        names = [field.name for field in dataclasses.fields(cast(Any, self)) if field.repr]
        return f"{type(self).__name__}({', '.join(f'{name}={getattr(self, name)}' for name in names)})"


R = TypeVar("R", bound=Record)


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
def record(*shown: str) -> Callable[[type[R]], type[R]]:
    """Makes a frozen dataclass whose ``repr`` has the named attributes and no others."""

    def decorate(cls: type[R]) -> type[R]:
        cls._repr_fields = shown
        return dataclasses.dataclass(frozen=True, repr=False)(cls)

    return decorate


@functools.cache
def _json_fields(kind: Any) -> list[tuple[str, Any]]:
    """The JSON key and the type of each of a record's fields."""
    return [(field.metadata.get("json", field.name), field.type) for field in dataclasses.fields(kind)]


def decode(kind: Any, value: Any) -> Any:
    """Converts `value`, which `json.loads` returned, to the type `kind`."""
    origin, parts = get_origin(kind), get_args(kind)
    if value is None:
        return None
    if origin in (Union, UnionType):
        if any(get_origin(part) is Literal and value in get_args(part) for part in parts):
            return value
        return decode(next(part for part in parts if part is not NoneType), value)
    if origin is list:
        return [decode(parts[0], item) for item in value]
    if origin is tuple:
        return tuple(decode(part, item) for part, item in zip(parts, value, strict=True))
    if kind in (date, datetime):
        return kind.fromisoformat(value)
    if issubclass(kind, Record):
        return kind(*(decode(part, value[key]) for key, part in _json_fields(kind)))
    return kind(value)
