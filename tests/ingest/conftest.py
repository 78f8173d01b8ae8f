import polars as pl
import pytest

from spindle.ingest.document import ReadOptions
from spindle.ingest.readers import read


@pytest.fixture
def load(docs, write):
    """Reads text, bytes or a frame as a file of this name."""

    def read_file(name, content, **options):
        if isinstance(content, pl.DataFrame):
            content.write_parquet(docs / name)
        else:
            write(name, content)
        return read(docs / name, ReadOptions(**options))

    return read_file
