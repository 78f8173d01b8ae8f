"""Finding and reading a config file."""

import codecs
import re
import tomllib
from pathlib import Path
from typing import Any

import platformdirs

from spindle import project
from spindle.errors import InvalidInput


def read_config(named: str | Path | None) -> dict[str, Any]:
    if named is None:
        usual = platformdirs.user_config_path("spindle") / "config.toml"
        return _with_whole_paths(usual) if usual.is_file() else {}
    if (path := Path(named).expanduser()).is_file():
        return _with_whole_paths(path)
    profiles = {path.stem: path for path in sorted((project.ROOT / "configs").glob("*.toml"))}
    if str(named) in profiles:
        return read_toml(profiles[str(named)])
    raise InvalidInput(
        f"No config file {named}. Give a TOML file or one of: {', '.join(profiles)}."
    )


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return _values(path.read_bytes())
    except UnicodeDecodeError:
        raise InvalidInput(f"Cannot read the config {path}: save it as UTF-8.") from None
    except RecursionError:
        raise InvalidInput(f"Cannot read the config {path}: it is nested too deeply.") from None
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise InvalidInput(f"Cannot read the config {path}: {error}.") from None


def _values(raw: bytes) -> dict[str, Any]:
    def parsed(encoding: str, errors: str = "strict") -> dict[str, Any]:
        return tomllib.loads(re.sub("\r\n?", "\n", raw.decode(encoding, errors)))

    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # Windows' "Unicode"
        return parsed("utf-16")
    try:
        return parsed("utf-8-sig")
    except UnicodeDecodeError:
        # A wrong guess would name another scope or store, so the Western and the Vietnamese code
        # page have to agree on every value.
        if (western := parsed("cp1252")) != parsed("cp1258", "replace"):
            raise
        return western


def _with_whole_paths(path: Path) -> dict[str, Any]:
    """A scheduler starts in another folder than the user does; both must find the same files."""
    values = read_toml(path)
    if isinstance(store := values.get("store"), str):
        values["store"] = path.parent / Path(store).expanduser()
    llm = values.get("llm")
    if isinstance(llm, dict) and isinstance(prompts := llm.get("prompts"), str):
        beside = path.parent / Path(prompts).expanduser()
        llm["prompts"] = str(beside) if beside.is_file() else prompts
    return values
