"""consolidate → summarize → decay → commit → compact → report"""

from prefect import flow

from spindle.results import Report
from spindle.sleep.night import chosen_stages
from tasks import night as tasks


@flow(name="sleep", flow_run_name=tasks.flow_run_name, persist_result=False)
def sleep(
    store: str | None = None,
    scope: str | None = None,
    config: str | None = None,
    dry_run: bool = False,
    stages: list[str] | None = None,
) -> Report:
    """One night on one scope. Nothing is written before `commit`, which writes all or nothing."""
    chosen = chosen_stages(stages)
    drafted = {}
    with tasks.begun(store, scope, config, dry_run=dry_run) as night:
        if "consolidate" in chosen:
            drafted["consolidate"] = tasks.consolidate(night)
        if "summarize" in chosen:
            drafted["summarize"] = tasks.summarize(night)
        if "decay" in chosen:
            drafted["decay"] = tasks.decay(night)
        report = tasks.commit(night)
        if "compact" in chosen:
            tasks.compact(night)
    tasks.report(report, drafted)
    return report
