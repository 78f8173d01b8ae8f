"""Each stage of the night as a flow of its own: `sleep` with the other stages left out."""

from prefect import flow

from flows.sleep import sleep
from spindle.results import Report
from tasks.night import flow_run_name


@flow(name="consolidate", flow_run_name=flow_run_name, persist_result=False)
def consolidate(
    store: str | None = None,
    scope: str | None = None,
    config: str | None = None,
    dry_run: bool = False,
) -> Report:
    """Add, merge, supersede or prune what came in since the last night."""
    return sleep.fn(store, scope, config, dry_run, stages=["consolidate"])


@flow(name="summarize", flow_run_name=flow_run_name, persist_result=False)
def summarize(
    store: str | None = None,
    scope: str | None = None,
    config: str | None = None,
    dry_run: bool = False,
) -> Report:
    """Summarize the episodes, documents and topics that changed."""
    return sleep.fn(store, scope, config, dry_run, stages=["summarize"])


@flow(name="decay", flow_run_name=flow_run_name, persist_result=False)
def decay(
    store: str | None = None,
    scope: str | None = None,
    config: str | None = None,
    dry_run: bool = False,
) -> Report:
    """Restore the energy of what was used, fade the rest, and archive what has none left."""
    return sleep.fn(store, scope, config, dry_run, stages=["decay"])


@flow(name="compact", flow_run_name=flow_run_name, persist_result=False)
def compact(
    store: str | None = None, scope: str | None = None, config: str | None = None
) -> Report:
    """Join up the tables' fragments, and drop what only an expired `undo` needed."""
    return sleep.fn(store, scope, config, stages=["compact"])
