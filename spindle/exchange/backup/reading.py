"""A backup's lines into frames, a scope at a time."""

import base64
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import IO, Any

import numpy as np
import polars as pl

from spindle.errors import Unreadable
from spindle.exchange.backup.lines import body, too_new
from spindle.store import format3
from spindle.store.schemas import COLUMNS, FORMAT, Table, frame_of, schema
from spindle.store.transfer import Tables, Watermarks
from spindle.store.usage import Use

_BATCH = 1024  # rows held as Python objects


@dataclass(frozen=True)
class Saved:
    """One scope of a backup."""

    name: str
    embedder: str
    dimensions: int
    watermarks: Watermarks
    tables: Tables
    uses: list[Use]


def read_scopes(file: IO[str]) -> Iterator[Saved]:
    """The file has been verified, so a fault here is of the program that wrote it."""
    scope: _Gathering | None = None
    for number, fields in body(file):
        try:
            type = fields.pop("type")
            if type in ("scope", "end"):
                if scope:
                    yield scope.saved()
                scope = _Gathering(fields) if type == "scope" else None
            elif scope:
                scope.add(type, fields)
            else:
                raise KeyError("scope")
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise Unreadable(
                f"a row at or before line {number} does not follow the backup format. "
                "Export it again with `spindle export`."
            ) from error


class _Gathering:
    def __init__(self, about: dict[str, Any]) -> None:
        if about["format"] > FORMAT:
            raise too_new("table format", about["format"], FORMAT)
        self._about = about
        self._columns = COLUMNS if about["format"] == FORMAT else format3.COLUMNS
        self._rows: dict[Table, list[dict[str, Any]]] = {name: [] for name in self._columns}
        self._frames: dict[Table, list[pl.DataFrame]] = {name: [] for name in self._columns}
        self._uses: list[Use] = []

    def add(self, type: Any, row: dict[str, Any]) -> None:
        if type == "uses":
            self._uses.append(Use(**row))
            return
        self._rows[type].append(row)
        if len(self._rows[type]) == _BATCH:
            self._pack(type)

    def saved(self) -> Saved:
        for name in self._columns:
            self._pack(name)
        about = self._about
        marks = Watermarks(**{name: about[name] for name in Watermarks.__annotations__})
        tables = {name: pl.concat(frames) for name, frames in self._frames.items()}
        if about["format"] < FORMAT:
            old = dict(tables)
            tables |= format3.upgraded(lambda name, some: old[name].select(some), [old["nodes"]])
        types = {name: schema(name, about["dimensions"]) for name in COLUMNS}
        tables = {name: tables[name].select(*each).cast(each) for name, each in types.items()}
        return Saved(
            about["name"], about["embedder"], about["dimensions"], marks, tables, self._uses
        )

    def _pack(self, name: Table) -> None:
        rows, self._rows[name] = self._rows[name], []
        for column in (c for c, type in self._columns[name].items() if type == pl.Datetime):
            for row in rows:
                row[column] = row[column] and datetime.fromisoformat(row[column])
        packed = frame_of(self._columns[name], rows).with_columns(
            serial=pl.Series([row["serial"] for row in rows], dtype=pl.Int64)
        )
        if name == "nodes":
            flat = np.frombuffer(b"".join(base64.b64decode(row["vector"]) for row in rows), "<f4")
            vectors = flat.reshape(len(rows), self._about["dimensions"])
            packed = packed.with_columns(vector=pl.Series(vectors))
        self._frames[name].append(packed)
