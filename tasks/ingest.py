"""The stages of an ingest, each a task named after its file."""

from collections.abc import Sequence
from pathlib import Path

from prefect.artifacts import create_markdown_artifact
from prefect.runtime import flow_run, task_run

from spindle.clock import system_clock
from spindle.ingest.chunking import Chunk
from spindle.ingest.document import Document
from spindle.ingest.plan import Plan
from spindle.ingest.run import IngestRun
from spindle.results import Report
from spindle.settings import Settings
from spindle.store.changes import Change, Subgraph
from spindle.store.scope import Scope
from tasks.artifacts import counted_report
from tasks.stage import stage


def flow_run_name() -> str:
    if paths := flow_run.parameters.get("paths"):
        return _first_and_more([Path(path).name for path in paths])
    scope = flow_run.parameters.get("scope")
    return f"folders of scope {scope}" if scope else "remembered folders"


def start(store: str | None, scope: str | None, config: str | None, dry_run: bool) -> IngestRun:
    settings = Settings.given(store=store, scope=scope, config=config)
    return IngestRun(
        Scope.at(settings.store, settings.scope),
        settings,
        system_clock,
        flow_run.id,
        dry_run=dry_run,
    )


@stage("plan")
def plan(run: IngestRun, paths: Sequence[str], even_forgotten: bool) -> Plan:
    return run.plan(paths, even_forgotten=even_forgotten)


@stage("extract {file.name}")
def extract(run: IngestRun, file: Change) -> Document:
    return run.extract(file)


@stage("chunk {file.name}")
def chunk(run: IngestRun, file: Change, document: Document) -> list[Chunk]:
    return run.chunk(file, document)


@stage("enrich {file.name}")
def enrich(run: IngestRun, file: Change, document: Document, chunks: list[Chunk]) -> Subgraph:
    return run.enrich(file, document, chunks)


@stage("embed {file.name}")
def embed(run: IngestRun, file: Change, graph: Subgraph) -> Change:
    return run.embed(file, graph)


@stage(lambda: "commit " + _first_and_more([file.name for file in task_run.parameters["files"]]))
def commit(run: IngestRun, files: list[Change]) -> None:
    run.commit(files)


@stage("report")
def report(run: IngestRun) -> Report:
    result = run.finish()
    create_markdown_artifact(counted_report("Ingest", result), key="ingest-report")
    return result


def _first_and_more(names: list[str]) -> str:
    return names[0] + (f" and {len(names) - 1} more" if len(names) > 1 else "")
