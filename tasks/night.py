"""The stages of one scope's night."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from prefect.artifacts import create_markdown_artifact
from prefect.runtime import flow_run

from spindle.clock import system_clock
from spindle.errors import SpindleError
from spindle.results import Report
from spindle.settings import Settings
from spindle.sleep.night import Night
from spindle.store.scope import Scope
from tasks.artifacts import night_report
from tasks.stage import stage, without_text


def flow_run_name() -> str:
    try:
        scope = _run_settings().scope
    except SpindleError:  # the flow meets it again, and fails with it
        scope = flow_run.parameters.get("scope") or "default"
    return f"scope {scope}" + " (dry run)" * bool(flow_run.parameters.get("dry_run"))


@contextmanager
def begun(
    store: str | None, scope: str | None, config: str | None, *, dry_run: bool
) -> Iterator[Night]:
    with without_text():
        settings = Settings.given(store=store, scope=scope, config=config)
        where = Scope.at(settings.store, settings.scope)
        night = Night(where, settings, system_clock, flow_run.id, dry_run=dry_run)
        with night.begun():
            yield night


@stage("consolidate")
@without_text()
def consolidate(night: Night) -> dict[str, int]:
    return night.consolidate()


@stage("summarize")
@without_text()
def summarize(night: Night) -> dict[str, int]:
    return night.summarize()


@stage("decay")
@without_text()
def decay(night: Night) -> dict[str, int]:
    return night.decay()


@stage("commit")
@without_text()
def commit(night: Night) -> Report:
    return night.commit()


@stage("compact")
@without_text()
def compact(night: Night) -> None:
    night.compact()


@stage("report")
def report(result: Report, drafted: Mapping[str, Mapping[str, int]]) -> None:
    dry_run = bool(flow_run.parameters.get("dry_run"))
    markdown = night_report(result, drafted, _run_settings(), dry_run=dry_run)
    create_markdown_artifact(markdown, key="night-report")


def _run_settings() -> Settings:
    given = flow_run.parameters
    return Settings.given(**{name: given.get(name) for name in ("store", "scope", "config")})
