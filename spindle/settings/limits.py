"""How much one file may ask of the machine. Each limit is far above what real files need."""

from pydantic import Field

from spindle.settings.section import Section


class LimitSettings(Section):
    file_mb: float = Field(500, gt=0, description="A file's size, in millions of bytes")
    unpacked_mb: float = Field(
        1000, gt=0, description="The size of an Office, zip or Parquet file, once unpacked"
    )
    pages: int = Field(10_000, ge=1, description="Of a PDF, a TIFF or a deck of slides")
    megapixels: float = Field(
        175, gt=0, description="Of an image or a TIFF's frame; A0 at 300 dpi has 139"
    )
    cells: int = Field(
        50_000_000, ge=1, description="In the rectangle that an XLSX sheet or a Parquet file spans"
    )
    # The parsers recurse, and Python's stack ends at 1,000 calls.
    nesting: int = Field(
        200,
        ge=1,
        le=500,
        description="Levels of JSON, Office XML, Markdown quotes and lists, and folders",
    )
    html_nesting: int = Field(10_000, ge=1, description="Levels of HTML, where unclosed tags count")
    stall_seconds: float = Field(300, gt=0, description="How long a parser may go without progress")
    memory_mb: float = Field(4000, gt=0, description="The resident memory that a parser may hold")
