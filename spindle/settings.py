"""One frozen object: arguments over `SPINDLE_*` variables over a TOML file over defaults."""

import codecs
import difflib
import os
import tomllib
from collections.abc import Iterable
from datetime import time
from functools import cached_property
from pathlib import Path
from typing import Any, Literal
from zoneinfo import ZoneInfo

import platformdirs
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from spindle import project
from spindle.errors import InvalidInput
from spindle.tuning import Tuning

_PREFIX = "SPINDLE_"


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class EmbedderSettings(_Section):
    provider: Literal["onnx", "litellm"] = "onnx"
    model: str = Field(
        "Xenova/all-MiniLM-L6-v2",
        description="A Hugging Face repository or a folder (onnx), or a LiteLLM model name",
    )
    file: str = Field("onnx/model_quantized.onnx", description="The weights within it (onnx)")
    max_tokens: int = Field(256, ge=64, description="No passage with its context is longer")
    multilingual: bool = Field(False, description="False: trusted only on English questions")
    api_base: str | None = Field(None, description="The server's address (litellm)")
    api_key: SecretStr | None = Field(None, description="The server's key (litellm)")


class IngestSettings(_Section):
    password: SecretStr | None = Field(None, description="Tried on encrypted PDFs")
    ocr: Literal["auto", "tesseract", "rapidocr", "off"] = Field(
        "auto", description="`auto` takes Tesseract where it is installed"
    )
    ocr_languages: str | None = Field(
        None, description="Tesseract's, such as `deu+eng`; unset tells English from Vietnamese"
    )
    date_order: Literal["dmy", "mdy"] | None = Field(
        None, description="How to read 03/04/2025 in records; unset refuses it"
    )


class RecallSettings(_Section):
    alpha: float = Field(0.5, ge=0, le=1, description="Similarity's share of the score")
    min_score: float = Field(0.15, ge=0, le=1, description="Hits below it are dropped")


class Fading(_Section):
    birth: float = Field(gt=0, description="Energy when new, recalled or revived")
    loss: float = Field(ge=0, description="Lost with each day in use")

    @cached_property
    def held(self) -> "Fading":
        return Fading(birth=self.birth, loss=0)


class EnergySettings(_Section):
    """By kind. At no energy a memory is archived, and an association is cut."""

    fact: Fading = Fading(birth=100, loss=0.03)
    decision: Fading = Fading(birth=100, loss=0.03)
    milestone: Fading = Fading(birth=100, loss=0.03)
    summary: Fading = Fading(birth=100, loss=0.03)
    covered_summary: Fading = Fading(birth=100, loss=1)  # or summaries would pile up for years
    preference: Fading = Fading(birth=80, loss=0.1)
    project: Fading = Fading(birth=80, loss=0.5)
    task: Fading = Fading(birth=80, loss=0.5)  # once it is done
    episode: Fading = Fading(birth=30, loss=1)
    solution: Fading = Fading(birth=50, loss=0.4)
    association: Fading = Fading(birth=80, loss=0.5)
    episode_association: Fading = Fading(birth=30, loss=1)

    @field_validator("*", mode="before")
    @classmethod
    def _over_the_default(cls, given: Any, about: ValidationInfo) -> Any:
        default = cls.model_fields[about.field_name or ""].default
        return default.model_dump() | given if isinstance(given, dict) else given


class NightSettings(_Section):
    at: time = Field(time(3), description="When `spindle serve` runs it, in `timezone`")
    inbox_full: int = Field(200, ge=1, description="So many new notes and turns bring it forward")
    summary_of: int = Field(8, ge=2, description="So many episodes, or summaries, get a summary")
    orphan_days: float = Field(90, gt=0, description="Unlinked and unused so long is archived")
    archive_days: float = Field(365, gt=0, description="What was only observed is then deleted")
    retention_days: float | None = Field(
        None, gt=0, description="The same for what was stored on purpose; unset keeps it for good"
    )
    undo_days: float = Field(30, gt=0, description="How long a night can be undone")


class Settings(BaseSettings):
    """Spindle's settings. `config` is a TOML file, or the name of a profile in configs/."""

    model_config = SettingsConfigDict(
        env_prefix=_PREFIX,
        env_nested_delimiter="__",
        env_ignore_empty=True,
        extra="forbid",
        frozen=True,
    )

    config: Path | None = Field(None, description="A TOML file, or the name of a profile")
    store: Path = Field(
        default_factory=lambda: platformdirs.user_data_path("spindle"),
        description="The folder that holds every scope",
    )
    scope: str = Field("default", min_length=1, description="Whose memory: a user, a project")
    timezone: str = Field("UTC", description="For the night, “yesterday”, and times with no zone")
    embedder: EmbedderSettings = EmbedderSettings()
    ingest: IngestSettings = IngestSettings()
    recall: RecallSettings = RecallSettings()
    night: NightSettings = NightSettings()
    energy: EnergySettings = EnergySettings()
    tuning: Tuning = Tuning()

    def __init__(self, **values: Any) -> None:
        _refuse_misspelt_variables()
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise InvalidInput(_explain(error)) from None
        except SettingsError as error:
            raise InvalidInput(
                f"Bad {_PREFIX}* variable: {error}. Set one key of a section as in "
                f"{_PREFIX}RECALL__ALPHA=0.6."
            ) from None

    @classmethod
    def given(cls, **options: object) -> "Settings":
        """From a command's or a flow's options, where None means that it was not given."""
        return cls(**{name: value for name, value in options.items() if value is not None})

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError("should be a time zone such as Asia/Ho_Chi_Minh") from None
        return name

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        named = init_settings().get("config") or env_settings().get("config")
        return init_settings, env_settings, InitSettingsSource(settings_cls, _read_config(named))


def _read_config(named: str | Path | None) -> dict[str, Any]:
    if named is None:
        usual = platformdirs.user_config_path("spindle") / "config.toml"
        return _read_toml(usual) if usual.is_file() else {}
    if (path := Path(named).expanduser()).is_file():
        return _read_toml(path)
    profiles = {path.stem: path for path in sorted((project.ROOT / "configs").glob("*.toml"))}
    if str(named) in profiles:
        return _read_toml(profiles[str(named)])
    raise InvalidInput(
        f"No config file {named}. Give a TOML file or one of: {', '.join(profiles)}."
    )


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        raw = path.read_bytes()
        wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # Windows' "Unicode"
        values = tomllib.loads(raw.decode("utf-16" if wide else "utf-8-sig"))
    except UnicodeDecodeError:
        raise InvalidInput(f"Cannot read the config {path}: save it as UTF-8.") from None
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise InvalidInput(f"Cannot read the config {path}: {error}.") from None
    if isinstance(store := values.get("store"), str):
        # A scheduler starts in another folder than the user does; both must find one store.
        values["store"] = path.parent / Path(store).expanduser()
    return values


def _keys(model: type[BaseModel] = Settings) -> Iterable[str]:
    for name, field in model.model_fields.items():
        yield name
        if isinstance(field.default, BaseModel):
            yield from (f"{name}.{key}" for key in _keys(type(field.default)))


def _nearest(key: str, cutoff: float = 0.6) -> str | None:
    return next(iter(difflib.get_close_matches(key, list(_keys()), n=1, cutoff=cutoff)), None)


def _refuse_misspelt_variables() -> None:
    """pydantic-settings ignores SPINDLE_STOER, and the user's notes would go to another store."""
    for variable in os.environ:
        if not variable.upper().startswith(_PREFIX):
            continue
        key = variable[len(_PREFIX) :].lower().replace("__", ".")
        if key.split(".")[0] not in Settings.model_fields and (meant := _nearest(key, 0.8)):
            spelt = _PREFIX + meant.upper().replace(".", "__")
            raise InvalidInput(f"Unknown variable {variable}. Did you mean {spelt}?")


def _explain(error: ValidationError) -> str:
    first = error.errors()[0]
    key = ".".join(map(str, first["loc"]))
    if first["type"] == "extra_forbidden":
        meant = _nearest(key)
        return f"Unknown setting {key}." + (f" Did you mean {meant}?" if meant else "")
    secret = key.endswith(("password", "api_key")) or isinstance(first["input"], dict | list)
    rule = first["msg"].removeprefix("Value error, ").removeprefix("Input ")
    value = "" if secret else f" = {first['input']!r}"
    return f"Bad setting {key}{value}: {rule}."
