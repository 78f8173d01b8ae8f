"""plan → for each file: extract → chunk → enrich → embed → commit → report"""

from prefect import flow

from spindle.errors import PartlyDone
from spindle.results import Report
from tasks import ingest as tasks


@flow(name="ingest", flow_run_name=tasks.flow_run_name, persist_result=False)
def ingest(
    paths: list[str] | None = None,
    store: str | None = None,
    scope: str | None = None,
    config: str | None = None,
    even_forgotten: bool = False,
    dry_run: bool = False,
) -> Report:
    """Take files and folders into a scope. With no paths, the folders that it remembers.

    A file that cannot be read stops no other. The run then ends as failed, and raises
    `PartlyDone`, which holds the report.
    """
    run = tasks.start(store, scope, config, dry_run)
    plan = tasks.plan(run, paths or [], even_forgotten)
    for batch in plan.batches:
        ready = []
        for file in batch:
            with run.failing_alone(file):
                document = tasks.extract(run, file)
                chunks = tasks.chunk(run, file, document)
                graph = tasks.enrich(run, file, document, chunks)
                ready.append(tasks.embed(run, file, graph))
        if ready:
            tasks.commit(run, ready)
    report = tasks.report(run)
    if report.failures:
        raise PartlyDone(report)
    return report
