"""Parquet: records if a column is named `text`, else a table."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from spindle.ingest.document import Document, ReadOptions
from spindle.ingest.readers.records import (
    FIELDS,
    Row,
    field_name,
    has_text_field,
    ignored_warnings,
    missing_text_warnings,
    records_document,
)
from spindle.ingest.readers.tables import cell_text, table_block


def read_parquet(path: Path, options: ReadOptions) -> Document:
    columns = [name for name in _load(path, rows=0).columns if not name.startswith("__index_level")]
    if not has_text_field(columns):
        return _table(_load(path, columns))
    # Other columns are not even loaded: they are often embeddings, far larger than the text.
    fields = [name for name in columns if field_name(name) in FIELDS]
    values = _load(path, fields).iter_rows(named=True)
    rows = (Row(number, row, None) for number, row in enumerate(values, 1))
    document = records_document("parquet", rows, options, unit="row")
    ignored = ignored_warnings([name for name in columns if name not in fields])
    return replace(document, warnings=document.warnings + ignored)


def _load(path: Path, columns: list[str] | None = None, rows: int | None = None) -> pl.DataFrame:
    with path.open("rb") as file:  # polars would take a path with [ or * in it for a pattern
        return pl.read_parquet(file, columns=columns, n_rows=rows)


def _table(frame: pl.DataFrame) -> Document:
    rows = ([cell_text(value) for value in row] for row in frame.iter_rows())
    table = table_block([frame.columns, *rows]) if frame.height else None
    warnings = missing_text_warnings(frame.columns, "a table")
    return Document("parquet", blocks=(table,) if table else (), warnings=warnings)
