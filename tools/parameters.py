"""The command's parameters and the settings, read from the code as plain values."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import time
from enum import Enum, EnumType
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo
from typer.core import TyperArgument, TyperGroup

from spindle.cli import app


@dataclass(frozen=True)
class Parameter:
    """Of a command. An argument has no `flags`, and a switch takes no `value`."""

    flags: tuple[str, ...]
    value: str | None
    type: Any
    default: Any
    shown_default: str | None
    required: bool
    many: bool
    help: str


@dataclass(frozen=True)
class Command:
    name: str
    group: str
    help: str
    parameters: tuple[Parameter, ...]


@dataclass(frozen=True)
class Setting:
    key: str
    field: FieldInfo
    default: Any

    @property
    def is_section(self) -> bool:
        return isinstance(self.default, BaseModel)


def commands() -> list[Command]:
    """The bare `spindle` comes first, with no name."""
    root = typer.main.get_command(app)
    assert isinstance(root, TyperGroup)
    return [_command("", root), *(_command(*named) for named in root.commands.items())]


def _command(name: str, command: Any) -> Command:
    # From the callback, since Typer's own account of a type differs between its versions.
    types = get_type_hints(command.callback)
    parameters = tuple(_parameter(given, types[given.name]) for given in command.params)
    group = command.rich_help_panel if name else ""
    return Command(name, group, " ".join(command.help.split()), parameters)


def _parameter(given: Any, type: Any) -> Parameter:
    is_argument = isinstance(given, TyperArgument)
    is_switch = not is_argument and given.is_flag
    return Parameter(
        flags=() if is_argument else (*given.opts, *given.secondary_opts),
        value=None if is_switch else given.metavar or given.name.upper(),
        type=type,
        default=plain(given.default),
        shown_default=given.show_default if isinstance(given.show_default, str) else None,
        required=given.required,
        many=given.multiple or given.nargs == -1,
        help=given.help or "",
    )


def settings(model: type[BaseModel], held: BaseModel | None = None) -> Iterator[Setting]:
    """The fields of one section. `held` is its default, which may differ from its fields' own."""
    for name, field in model.model_fields.items():
        default = None if field.default_factory else field.default
        yield Setting(name, field, default if held is None else getattr(held, name))


def every_setting(model: type[BaseModel], held: BaseModel | None = None) -> Iterator[Setting]:
    """Through all sections, by dotted keys."""
    for setting in settings(model, held):
        if setting.is_section:
            for inner in every_setting(type(setting.default), setting.default):
                yield Setting(f"{setting.key}.{inner.key}", inner.field, inner.default)
        else:
            yield setting


def plain(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.value
    return f"{value:%H:%M}" if isinstance(value, time) else value


def choices(type: Any) -> list[Any]:
    """The values of an enumeration or a Literal, also within a union."""
    if isinstance(type, EnumType):
        return list(map(plain, type))
    if get_origin(type) is Literal:
        return list(get_args(type))
    return [choice for part in get_args(type) for choice in choices(part)]


def spelt(type: Any) -> str:
    """A type without its modules, which are no part of any promise."""
    origin, parts = get_origin(type), get_args(type)
    if isinstance(type, list):
        return f"[{', '.join(map(spelt, type))}]"
    if origin is Annotated:
        return spelt(parts[0])
    if origin in (Union, UnionType):
        return " | ".join(map(spelt, parts))
    if origin is Literal or isinstance(type, EnumType):
        return " | ".join(map(repr, choices(type)))
    if origin is not None:
        return f"{spelt(origin)}[{', '.join(map(spelt, parts))}]"
    return {NoneType: "None", ...: "..."}.get(type) or str(getattr(type, "__name__", type))
