"""The sections for ingestion, recall, the night and the MCP server."""

from datetime import time
from typing import Any, Literal

from pydantic import Field, SecretStr, ValidationInfo, field_validator

from spindle.settings.section import Section


class IngestSettings(Section):
    password: SecretStr | None = Field(None, description="Tried on encrypted PDFs")
    vision: Literal["auto", "always", "never"] = Field(
        "auto", description="Which pages a model reads: `auto` is scans, broken text and figures"
    )
    ocr: Literal["auto", "tesseract", "rapidocr", "off"] = Field(
        "auto", description="`auto` takes Tesseract where it is installed"
    )
    ocr_languages: str | None = Field(
        None, description="Tesseract's, such as `deu+eng`; unset tells English from Vietnamese"
    )
    date_order: Literal["dmy", "mdy"] | None = Field(
        None, description="How to read 03/04/2025 in records; unset refuses it"
    )


class RecallSettings(Section):
    alpha: float = Field(0.5, ge=0, le=1, description="Similarity's share of the score")
    min_score: float = Field(0.15, ge=0, le=1, description="Hits below it are dropped")
    related_min_score: float = Field(
        0.4, ge=0, le=1, description="The same for `related`, whose advice is unasked"
    )


class Fading(Section):
    birth: float = Field(gt=0, description="Energy when new, recalled or revived")
    loss: float = Field(ge=0, description="Lost with each day in use")

    @property
    def held(self) -> "Fading":
        return Fading(birth=self.birth, loss=0)


def _fading(birth: float, loss: float, description: str) -> Any:
    return Field(Fading(birth=birth, loss=loss), description=description)


class EnergySettings(Section):
    """By kind. At no energy a memory fades, and an association is cut."""

    fact: Fading = _fading(100, 0.03, "Configuration and conventions")
    decision: Fading = _fading(100, 0.03, "What was decided")
    milestone: Fading = _fading(100, 0.03, "What was reached")
    summary: Fading = _fading(100, 0.03, "A conversation, a document or a topic in brief")
    covered_summary: Fading = _fading(100, 1, "One under another summary, or they would pile up")
    preference: Fading = _fading(80, 0.1, "The user's habits")
    project: Fading = _fading(80, 0.5, "The work at hand")
    task: Fading = _fading(80, 0.5, "A task, once it is done")
    episode: Fading = _fading(30, 1, "An observed turn or event")
    solution: Fading = _fading(50, 0.4, "An error and its fix")
    association: Fading = _fading(80, 0.5, "A `similar` or `related_to` edge")
    episode_association: Fading = _fading(30, 1, "Such an edge that touches an episode")

    @field_validator("*", mode="before")
    @classmethod
    def _over_the_default(cls, given: Any, about: ValidationInfo) -> Any:
        default = cls.model_fields[about.field_name or ""].default
        return default.model_dump() | given if isinstance(given, dict) else given


class NightSettings(Section):
    at: time = Field(time(3), description="When `spindle serve` runs it, in `timezone`")
    inbox_full: int = Field(200, ge=1, description="So many new notes and turns bring it forward")
    summary_of: int = Field(8, ge=2, description="So many episodes, or summaries, get a summary")
    orphan_days: float = Field(90, gt=0, description="An unlinked memory, unused so long, fades")
    archive_days: float = Field(
        365, gt=0, description="Small talk is deleted after so long in the archive"
    )
    retention_days: float | None = Field(
        None, gt=0, description="The same for all else that faded or was archived; unset keeps it"
    )
    undo_days: float = Field(30, gt=0, description="How long a night can be undone")


class McpSettings(Section):
    first_import: bool = Field(True, description="An empty scope gets the project's old memories")
    nights: bool = Field(True, description="An overdue night is run in the background")
