"""The stages of an import, each a task named after its file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from prefect.artifacts import create_markdown_artifact
from prefect.runtime import flow_run

from spindle.clock import system_clock
from spindle.exchange.importing.entry import Reading
from spindle.exchange.importing.linking import Batch
from spindle.exchange.importing.plan import File
from spindle.exchange.importing.run import ImportRun
from spindle.exchange.importing.sifting import Sifted
from spindle.results import Report
from spindle.settings import Settings
from spindle.store.scope import Scope
from tasks.artifacts import counted_report
from tasks.stage import stage, without_text


def flow_run_name() -> str:
    names = [Path(path).name for path in flow_run.parameters.get("paths") or ()]
    more = f" and {len(names) - 1} more" * (len(names) > 1)
    return names[0] + more if names else "old memories of the project"


def start(
    store: str | None, scope: str | None, config: str | None, even_forgotten: bool
) -> ImportRun:
    settings = Settings.given(store=store, scope=scope, config=config)
    at = Scope.at(settings.store, settings.scope)
    return ImportRun(at, settings, system_clock, flow_run.id, even_forgotten=even_forgotten)


@stage("plan")
def plan(run: ImportRun, paths: Sequence[str]) -> list[File]:
    return run.plan(paths)


@stage("restore {file.name}")
@without_text()
def restore(run: ImportRun, file: File) -> None:
    run.restore(file)


@stage("read {file.name}")
@without_text()
def read(run: ImportRun, file: File) -> Reading:
    return run.read(file)


@stage("sift {file.name}")
@without_text()
def sift(run: ImportRun, file: File, reading: Reading) -> Sifted:
    return run.sift(file, reading)


@stage("link {file.name}")
@without_text()
def link(run: ImportRun, file: File, batch: Batch) -> Batch:
    return run.link(file, batch)


@stage("embed {file.name}")
@without_text()
def embed(run: ImportRun, file: File, batch: Batch) -> Batch:
    return run.embed(batch)


@stage("commit {file.name}")
@without_text()
def commit(run: ImportRun, file: File, batch: Batch) -> None:
    run.commit(file, batch)


@stage("connect {file.name}")
@without_text()
def connect(run: ImportRun, file: File, sifted: Sifted) -> None:
    run.connect(file, sifted)


@stage("archive")
@without_text()
def archive(run: ImportRun) -> None:
    run.archive()


@stage("report")
def report(run: ImportRun) -> Report:
    result = run.finish()
    # In an ingest's table, "added" counts files.
    counts = {"entries_added" if k == "added" else k: count for k, count in result.counts.items()}
    shown = counted_report("Import", replace(result, counts=counts))
    create_markdown_artifact(shown, key="import-report")
    return result
