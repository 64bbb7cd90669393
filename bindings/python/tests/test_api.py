"""Compares the public API with api.txt. Run as a program, it prints the text that api.txt should have."""

import dataclasses
import enum
import inspect
import typing
from pathlib import Path
from types import NoneType, UnionType

import paxpay

SNAPSHOT = Path(__file__).parents[1] / "api.txt"
PROTOCOLS = {"__init__", "__enter__", "__aenter__"}


def spell(kind):
    """An annotation, written alike by every version of Python."""
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Union, UnionType):
        return " | ".join(map(spell, parts))
    if origin:
        return f"{spell(origin)}[{', '.join(map(spell, parts))}]"
    if isinstance(kind, list):
        return f"[{', '.join(map(spell, kind))}]"
    return "None" if kind is NoneType else getattr(kind, "__name__", repr(kind))


class Spelled(str):
    __repr__ = str.__str__


def signature(function):
    def spelled(kind):
        return kind if kind is inspect.Signature.empty else Spelled(spell(kind))

    found = inspect.signature(function)
    parameters = [it.replace(annotation=spelled(it.annotation)) for it in found.parameters.values()]
    return found.replace(parameters=parameters, return_annotation=spelled(found.return_annotation))


def members(kind):
    """What this package, and not the standard library, gives a class."""
    own = [base for base in kind.__mro__ if base.__module__.startswith("paxpay")]
    names = {name for base in own for name in vars(base) if not name.startswith("_") or name in PROTOCOLS}
    if dataclasses.is_dataclass(kind):
        names -= {"__init__", *(field.name for field in dataclasses.fields(kind))}
    return [(name, getattr(kind, name)) for name in sorted(names)]


def default_of(kind, name):
    if name in getattr(kind, "__optional_keys__", ()):
        return " = ..."
    field = getattr(kind, "__dataclass_fields__", {}).get(name)
    if field and field.default_factory is not dataclasses.MISSING:
        return f" = {field.default_factory()!r}"
    return f" = {getattr(kind, name)!r}" if hasattr(kind, name) else ""


def describe(name, thing):
    if not inspect.isclass(thing):
        yield f"{name} = {spell(thing)}"
        return
    bases = [base.__name__ for base in thing.__bases__ if issubclass(base, BaseException | enum.Enum)]
    yield f"class {name}({', '.join(bases)})".removesuffix("()")
    if issubclass(thing, enum.Enum):
        yield from (f"    {member.name} = {member.value!r}" for member in thing)
        return
    if dataclasses.is_dataclass(thing) or typing.is_typeddict(thing):
        for field, kind in inspect.get_annotations(thing).items():
            yield f"    {field}: {spell(kind)}{default_of(thing, field)}"
    for member, value in members(thing):
        if isinstance(value, property):
            yield f"    {member}: {signature(value.fget).return_annotation}"
        elif callable(value):
            yield f"    {'async ' * inspect.iscoroutinefunction(value)}def {member}{signature(value)}"
        else:
            yield f"    {member} = {value!r}"


def public_things():
    for prefix, module in (("", paxpay), ("aio.", paxpay.aio)):
        yield from ((prefix + name, getattr(module, name)) for name in module.__all__ if name != "aio")


def api():
    return "".join(f"{line}\n" for name, thing in public_things() for line in describe(name, thing))


def test_the_api_is_that_of_the_snapshot():
    assert api() == SNAPSHOT.read_text()


def test_every_public_class_method_and_property_has_a_docstring():
    classes = [(name, kind) for name, kind in public_things() if inspect.isclass(kind)]
    parts = [(f"{name}.{member}", part) for name, kind in classes for member, part in members(kind)]
    assert [name for name, thing in classes + parts if "__" not in name and not thing.__doc__] == []


if __name__ == "__main__":
    print(api(), end="")
