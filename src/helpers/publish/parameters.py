"""A chapter's parameters: declared in its `parameters` cell, and converted from text by their declared types.

YAML gives only the structure of a value. Its own guesses at types (`no` is false, `0123` is 83, `1e-5` is text) are
never used.
"""

import ast
import json
import math
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from helpers.errors import UserError

_TYPES = {"Any": Any, **{kind.__name__: kind for kind in (int, float, str, bool, list, tuple, dict)}}
_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_NOTHING = ("none", "null", "~")


@dataclass(frozen=True)
class Parameter:
    name: str
    annotation: str
    default: Any
    explanation: str = ""

    @property
    def type(self) -> Any:
        return eval(self.annotation, {"__builtins__": {}}, _TYPES)  # the chapter's own code, which is about to be run

    def from_text(self, text: str) -> Any:
        """A value from the command line: `64`, `32,64` or `[32, 64]`. Text for a `str` is taken as it stands."""
        kinds = {get_origin(option) or option for option in _options(self.type)}
        if not kinds & {list, tuple, dict}:
            return self._checked(_scalar(text))
        if text.lstrip().startswith(("[", "{")):
            return self._checked(_compose(text, f'The value of "{self.name}"') or _scalar(text))
        parts = [_scalar(part.strip()) for part in text.split(",") if part.strip()]
        if not parts:
            raise UserError(f'The parameter "{self.name}" was given no value. For an empty list, write [].')
        return self._checked(parts[0] if len(parts) == 1 else SequenceNode("", parts))

    def from_node(self, node: Node) -> Any:
        """A value from a file, where bare text means what it does on the command line."""
        if not isinstance(node, ScalarNode) or node.style:
            return self._checked(node)
        if not node.value:
            raise UserError(f'The parameter "{self.name}" was given no value.')
        return self.from_text(node.value)

    def _checked(self, node: Node) -> Any:
        try:
            return _convert(node, self.type)
        except (ValueError, RecursionError) as error:
            cause = error if isinstance(error, ValueError) else "its value contains itself"
            raise UserError(f'The parameter "{self.name}" has the type {self.annotation}, but {cause}.') from None

    def to_text(self, value: Any) -> str:
        """The command-line text that `from_text` turns back into `value`."""
        if isinstance(value, str):
            return value
        if isinstance(value, list) and all(re.fullmatch(r"[\w./+-]+", str(item)) for item in value):
            short = ",".join(map(str, value))
            if short and self.from_text(short) == value:
                return short
        # JSON is YAML, except that YAML wants unprintable characters escaped.
        text = json.dumps(value, ensure_ascii=False)
        return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in text)


def declared(cell: str, chapter: str) -> dict[str, Parameter]:
    """The lines `name: type = literal  # explanation`. The explanation may also stand on the lines above."""
    lines, found = cell.splitlines(), {}
    try:
        statements = ast.parse(cell).body
    except SyntaxError as error:
        raise UserError(f"The parameters cell of {chapter} is not Python: {error.msg}.") from None
    previous_end = 0
    for statement in statements:
        start, end = statement.lineno - 1, statement.end_lineno or 0
        after = lines[end - 1].encode()[statement.end_col_offset :].decode()
        opening = re.search(r"[\[({]  (#.*)", lines[start]) if end - 1 > start else None
        comments = [*lines[previous_end:start], opening[1] if opening else "", after]
        explanation = " ".join(" ".join(line.strip().lstrip("#") for line in comments).split())
        previous_end = end
        try:
            if not (isinstance(statement, ast.AnnAssign) and statement.value):
                raise ValueError
            name, annotation = ast.unparse(statement.target), ast.unparse(statement.annotation)
            found[name] = Parameter(name, annotation, ast.literal_eval(statement.value), explanation)
            _options(found[name].type)
        except ValueError, NameError, TypeError, AttributeError:
            raise UserError(
                f"In the parameters cell of {chapter}, write `name: type = literal` with built-in types, "
                f"not `{lines[start].strip()}`."
            ) from None
    return found


def read_file(path: Path) -> dict[str, Node]:
    """A YAML or JSON file of `name: value`, with the values not yet converted."""
    try:
        node = _compose(path.read_bytes(), str(path))
    except OSError as error:
        raise UserError(f"Cannot read the parameter file {path}: {error.strerror}.") from None
    return {} if node is None else entries(node, str(path))


def entries(node: Node, where: str) -> dict[str, Node]:
    if not isinstance(node, MappingNode) or not all(isinstance(key, ScalarNode) for key, _ in node.value):
        raise UserError(f"{where} must hold lines of the form `name: value`.")
    names = [key.value for key, _ in node.value]
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise UserError(f'{where} sets "{repeated}" twice.')
    try:
        return {key.value: value for key, value in _pairs(node)}
    except ValueError, RecursionError:
        raise UserError(f"In {where}, `<<` must merge in another mapping.") from None


def _pairs(node: Node) -> list[tuple[Node, Node]]:
    """A mapping's keys and values, after those that it merges in with `<<` and may override."""
    if not isinstance(node, MappingNode):
        raise ValueError("its value is not of the form {name: value}")
    merged = [value for key, value in node.value if key.value == "<<"]
    others = [other for value in merged for other in (value.value if isinstance(value, SequenceNode) else [value])]
    own = [(key, value) for key, value in node.value if key.value != "<<"]
    return [pair for other in reversed(others) for pair in _pairs(other)] + own


def _compose(text: str | bytes, where: str) -> Node | None:
    try:
        return yaml.compose(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or getattr(error, "reason", "it is nested too deeply")
        raise UserError(f"{where} is not valid YAML: {cause}{f' (line {mark.line + 1})' if mark else ''}.") from None


def _scalar(text: str) -> ScalarNode:
    return ScalarNode("", text)


def _options(kind: Any) -> tuple[Any, ...]:
    return get_args(kind) if isinstance(kind, UnionType) else (kind,)


def _convert(node: Node, kind: Any) -> Any:
    options = _options(kind)
    bare = isinstance(node, ScalarNode) and not node.style
    if bare and node.value.lower() in _NOTHING and (NoneType in options or kind is Any):
        return None
    if kind is Any:
        return _guess(node)
    # In a union, a number comes before text, and one value before a list of one.
    order: list[Any] = [int, float, bool, str, dict, list, tuple]
    ranked = sorted(set(options) - {NoneType}, key=lambda option: order.index(get_origin(option) or option))
    for option in ranked[:-1]:
        with suppress(ValueError):
            return _convert_to(node, option)
    return _convert_to(node, ranked[-1])


def _convert_to(node: Node, kind: Any) -> Any:
    origin, inner = get_origin(kind) or kind, get_args(kind)
    if origin in (list, tuple):
        items = node.value if isinstance(node, SequenceNode) else [node]
        fixed = origin is tuple and inner and inner[-1] is not ...
        if fixed and len(items) != len(inner):
            raise ValueError(f"it needs {len(inner)} values and has {len(items)}")
        return origin(_convert(item, inner[i if fixed else 0] if inner else Any) for i, item in enumerate(items))
    if origin is dict:
        keys, values = inner or (str, Any)
        return {_convert(key, keys): _convert(value, values) for key, value in _pairs(node)}
    if not isinstance(node, ScalarNode):
        raise ValueError("it was given several values in place of one")
    return _from_word(node.value, kind)


def _from_word(text: str, kind: type) -> Any:
    if kind is str:
        return text.encode("utf-16", "surrogatepass").decode("utf-16")  # JSON writes an emoji as two escapes
    with suppress(ValueError, KeyError):
        if kind is bool:
            return _BOOLEANS[text.strip().lower()]
        if kind is int and re.fullmatch(r"\s*[+-]?[\d_]+\s*", text):
            return int(text)
        number = float(text)
        if math.isfinite(number) and (kind is float or number.is_integer()):
            return kind(number)
    wanted = {int: "a whole number", float: "a number", bool: "true or false"}[kind]
    raise ValueError(f'"{text[:60]}" is not {wanted}')


def _guess(node: Node) -> Any:
    """Where no type is declared, as inside `dict`, a bare word is a number or a boolean only if JSON would agree."""
    if not isinstance(node, ScalarNode):
        return _convert_to(node, list if isinstance(node, SequenceNode) else dict)
    if not node.style and re.fullmatch(r"(?i)true|false|-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d{1,3})?", node.value):
        return json.loads(node.value.lower())
    return _from_word(node.value, str)
