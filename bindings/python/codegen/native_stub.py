"""Writes `paxpay/_native.pyi` from the signatures in the native module's Rust source.

The built module knows the names of its parameters but not their types, so the source has to be read.
`mypy.stubtest` then compares the stub with the built module, which catches what this script misreads.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import tree_sitter_rust
from tree_sitter import Language, Node, Parser

BINDINGS = Path(__file__).resolve().parents[1]
STUB = BINDINGS / "paxpay/_native.pyi"
COMMAND = "./x python bindings/python/codegen/native_stub.py"
HEADER = f"""\
# Generated from bindings/python/src by `{COMMAND}`. Do not edit.

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeAlias, TypeVar, final

_T = TypeVar("_T")
"""

# The Python type for each Rust type, with `{}` for its argument. PyO3 accepts more types than it returns.
RETURNED = {
    **dict.fromkeys(["u8", "u16", "u32", "u64", "usize", "RawFd"], "int"),
    "bool": "bool",
    "f64": "float",
    "str": "str",
    "String": "str",
    "PathBuf": "Path",
    "Option": "{} | None",
    "Vec": "list[{}]",
    "PyResult": "{}",
    "Py": "{}",
    "PyAny": "Any",
    "Self": "Self",
    "T": "_T",
}
ACCEPTED = RETURNED | {"PathBuf": "str | PathLike[str]", "Vec": "Sequence[{}]"}


def text(node: Node) -> str:
    """The node's source code."""
    return (node.text or b"").decode()


def field(node: Node, name: str) -> Node:
    """The child that Rust's grammar calls `name`."""
    child = node.child_by_field_name(name)
    if child is None:
        raise ValueError(f"expected a {name} in `{text(node)}`")
    return child


def items(block: Node) -> Iterator[tuple[str, Node]]:
    """Each item of a file or block, with the text of the attributes above it."""
    attributes = ""
    for node in block.named_children:
        if node.type == "attribute_item":
            attributes += text(node)
        elif not node.type.endswith("comment"):
            yield attributes, node
            attributes = ""


def python_type(rust: Node, types: dict[str, str]) -> str:
    """Translates a Rust type by the table `types`."""
    match rust.type:
        case "unit_type":
            return "None"
        case "reference_type":
            return python_type(field(rust, "type"), types)
        case "array_type" if text(rust) == "[u8]":
            return "bytes"
        case "array_type":
            return types["Vec"].format(python_type(field(rust, "element"), types))
        case "tuple_type":
            return f"tuple[{', '.join(python_type(part, types) for part in rust.named_children)}]"
        case "generic_type":
            (argument,) = field(rust, "type_arguments").named_children
            return python_type(field(rust, "type"), types).format(python_type(argument, types))
        case _ if text(rust) in types:
            return types[text(rust)]
    raise ValueError(f"no Python type is known for `{text(rust)}`; add one to {Path(__file__).name}")


def alias(item: Node, accepted: dict[str, str]) -> str:
    """The alias for a type that derives `FromPyObject`: a tuple for a struct, and a union for an enum."""
    variants = [node for _, node in items(field(item, "body"))] if item.type == "enum_item" else [item]
    choices = []
    for variant in variants:
        parts = [python_type(it, accepted) for it in field(variant, "body").children_by_field_name("type")]
        choices.append(parts[0] if len(parts) == 1 else f"tuple[{', '.join(parts)}]")
    return f"_{text(field(item, 'name'))}: TypeAlias = {' | '.join(choices)}"


def function(attributes: str, item: Node, accepted: dict[str, str], returned: dict[str, str]) -> list[str]:
    """The lines that declare a function or a method."""
    name, parameters = ("__new__", ["cls"]) if "#[new]" in attributes else (text(field(item, "name")), [])
    for _, node in items(field(item, "parameters")):
        if node.type == "self_parameter":
            parameters.append("self")
        # PyO3 supplies the interpreter's token, so a caller does not pass it.
        elif not text(field(node, "type")).startswith("Python<"):
            parameters.append(f"{text(field(node, 'pattern'))}: {python_type(field(node, 'type'), accepted)}")
    result = item.child_by_field_name("return_type")
    line = f"def {name}({', '.join(parameters)}) -> {python_type(result, returned) if result else None}: ..."
    return ["@staticmethod", line] if "#[staticmethod]" in attributes else [line]


def stub() -> str:
    """The text that the stub should have."""
    parser = Parser(Language(tree_sitter_rust.language()))
    files = [parser.parse(path.read_bytes()).root_node for path in sorted(BINDINGS.glob("src/**/*.rs"))]

    def marked(word: str) -> list[tuple[str, Node]]:
        return [
            (attributes, item) for file in files for attributes, item in items(file) if word in attributes
        ]

    classes, aliases = {}, {}
    for attributes, item in marked("#[pyclass"):
        name, renamed = text(field(item, "name")), re.search(r'\bname = "(\w+)"', attributes)
        classes[name] = renamed[1] if renamed else name
    for _, item in marked("FromPyObject"):
        name = text(field(item, "name"))
        aliases[name] = f"_{name}[{{}}]" if item.child_by_field_name("type_parameters") else f"_{name}"
    accepted, returned = ACCEPTED | classes | aliases, RETURNED | classes

    ((_, module),) = marked("#[pymodule")
    constants = re.findall(r'\.add\(\s*"(\w+)"', text(module))
    functions = [text(field(item, "name")) for _, item in marked("#[pyfunction")]
    lines = [HEADER, f"__all__ = {[*sorted(constants), *sorted(classes.values()), *sorted(functions)]}", ""]
    lines += sorted(alias(item, accepted) for _, item in marked("FromPyObject"))
    lines += ["", *(f"{name}: str" for name in constants)]
    lines += [line for found in marked("#[pyfunction") for line in function(*found, accepted, returned)]
    for _, block in marked("#[pymethods"):
        lines += ["", "@final", f"class {classes[text(field(block, 'type'))]}:"]
        for method in items(field(block, "body")):
            lines += [f"    {line}" for line in function(*method, accepted, returned)]
    formatter = [sys.executable, "-m", "ruff", "format", "--stdin-filename", str(STUB)]
    return subprocess.check_output(formatter, input="\n".join(lines), text=True)


if __name__ == "__main__":
    STUB.write_text(stub())
