"""From a chapter's parameters to validated run configs."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from types import UnionType
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel, ValidationError

from helpers.errors import UserError, did_you_mean
from helpers.experiments.base import RunConfig


def expand[Config: RunConfig](
    kind: type[Config], study: Sequence[Mapping[str, Any]] = ({},), **parameters: Any
) -> list[Config]:
    """Every run of a study, which is a list of grids, in order and without duplicates.

    Keys are the config's fields. A list is an axis of the grid, except for a field that holds a tuple, where it is
    one value (and a list of lists is an axis). A parameter that is not None overrides that key in every grid.
    """
    _require_known(kind, [*parameters, *(key for grid in study for key in grid)], kind.experiment)
    overrides = {name: value for name, value in parameters.items() if value is not None}
    configs = []
    for grid in study:
        axes = {name: _axis(kind, name, value) for name, value in {**grid, **overrides}.items()}
        for values in product(*axes.values()):
            configs.append(validated(kind, dict(zip(axes, values, strict=True)), kind.experiment))
    return distinct(configs)


def distinct[Config: RunConfig](configs: Iterable[Config]) -> list[Config]:
    """The first config of each id."""
    by_id: dict[str, Config] = {}
    for config in configs:
        by_id.setdefault(config.id, config)
    return list(by_id.values())


def labels(configs: Sequence[RunConfig]) -> list[str]:
    """For each config, its experiment and the parameters in which it differs from that experiment's other configs."""
    identities = [config.identity() for config in configs]
    seen: dict[tuple[str, str], set[str]] = {}
    for config, identity in zip(configs, identities, strict=True):
        for name, value in identity.items():
            seen.setdefault((config.experiment, name), set()).add(repr(value))
    return [
        " ".join([config.experiment, *(f"{k}={v}" for k, v in identity.items() if len(seen[config.experiment, k]) > 1)])
        for config, identity in zip(configs, identities, strict=True)
    ]


def _alternatives(annotation: Any) -> list[Any]:
    """The types that an annotation allows, with unions and `Annotated` opened."""
    if get_origin(annotation) is Annotated:
        return _alternatives(get_args(annotation)[0])
    if isinstance(annotation, UnionType):
        return [option for member in get_args(annotation) for option in _alternatives(member)]
    return [annotation]


def _holds_tuple(annotation: Any) -> bool:
    return any(tuple in (option, get_origin(option)) for option in _alternatives(annotation))


def _axis(kind: type[RunConfig], name: str, value: Any) -> list[Any]:
    if not isinstance(value, list):
        return [value]
    annotation = kind.model_fields[name].annotation
    if _holds_tuple(annotation):
        nested = any(_holds_tuple(item) for option in _alternatives(annotation) for item in get_args(option))
        several = value and not nested and all(isinstance(item, list | tuple) for item in value)
        return value if several else [value]
    if not value:
        raise UserError(f"{name} is an empty list, so there is nothing to run. Give it at least one value.")
    return value


def _require_known(kind: type[BaseModel], names: Iterable[str], owner: str) -> None:
    for name in names:
        if name not in kind.model_fields:
            raise UserError(f'{owner} has no parameter "{name}". {did_you_mean(str(name), kind.model_fields)}')


def _choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return [str(choice) for choice in get_args(annotation)]
    return [choice for member in get_args(annotation) for choice in _choices(member)]


def validated[Model: BaseModel](kind: type[Model], values: Mapping[str, Any], owner: str) -> Model:
    """`kind(**values)`, or a `UserError` that names the first bad value. `owner` is what the message calls `kind`."""
    _require_known(kind, values, owner)
    try:
        return kind(**values)
    except ValidationError as error:
        problem = error.errors()[0]
    reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
    if not problem["loc"]:
        raise UserError(f"{reason}.")
    name, given = str(problem["loc"][0]), problem["input"]
    if problem["type"] == "missing":
        raise UserError(f"{owner} needs a value for {'.'.join(map(str, problem['loc']))}.")
    if problem["type"] == "literal_error" and (choices := _choices(kind.model_fields[name].annotation)):
        raise UserError(f'{name} cannot be "{given}". {did_you_mean(str(given), choices)}')
    raise UserError(f"{name} cannot be {given!r}: {reason[:1].lower()}{reason[1:]}.")
