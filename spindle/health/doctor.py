"""`spindle doctor`: every check, each finding with its remedy. It changes nothing."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import polars as pl

from spindle.errors import SpindleError
from spindle.health.equipment import check_embedder, check_models, check_ocr
from spindle.health.finding import Finding
from spindle.health.integrity import check_store
from spindle.settings import Settings
from spindle.store import marks
from spindle.store.changes import read_sources
from spindle.store.journal import last_night
from spindle.store.schemas import SUMMARY
from spindle.store.scope import Scope
from spindle.store.snapshot import Snapshot
from spindle.store.states import read_states

_OVERDUE = timedelta(days=2)
_SLEEP = "`spindle sleep` runs one now; `spindle serve` or `spindle mcp` runs one every day."


def examine(scope: Scope, settings: Settings, now: datetime) -> list[Finding]:
    store = _guarded("store", partial(_store, scope))
    checks: dict[str, Callable[[], Iterator[Finding]]] = {
        "embedder": partial(check_embedder, scope, settings),
        "model": partial(check_models, scope, settings),
        "OCR": partial(check_ocr, scope, settings),
    }
    if not any(finding.level == "error" for finding in store) and scope.head():
        checks["night"] = partial(_night, scope, settings, now)
        checks["pending"] = lambda: iter(scope.read(partial(_pending, settings)) or ())
    return store + [found for name, check in checks.items() for found in _guarded(name, check)]


def _guarded(name: str, check: Callable[[], Iterator[Finding]]) -> list[Finding]:
    """Spindle's errors end by saying what to do."""
    try:
        return list(check())
    except SpindleError as error:
        detail, _, remedy = str(error).rpartition(". ")
        return [Finding(name, "error", f"{detail}." if detail else remedy, remedy)]


def _store(scope: Scope) -> Iterator[Finding]:
    if scope.head() is None:
        detail = f"Scope {scope.name!r} of {scope.store} is empty."
        remedy = (
            "Check --store and --scope, or fill it with `spindle ingest`, `import` or `remember`."
        )
        yield Finding("store", "warning", detail, remedy)
    yield from check_store(scope)


def _night(scope: Scope, settings: Settings, now: datetime) -> Iterator[Finding]:
    def local(moment: datetime) -> str:
        return f"{moment.astimezone(settings.zone):%Y-%m-%d %H:%M}"

    if failed := marks.last_failure(scope.folder):
        detail = f"That of {local(failed.at)} failed. {failed.cause}"
        yield Finding("night", "error", detail, "Mend the cause, then run `spindle sleep`.")
    elif (last := last_night(scope)) is None:
        yield Finding("night", "warning", "None has run yet.", _SLEEP)
    elif now - last > _OVERDUE:
        yield Finding("night", "warning", f"The last was {(now - last).days} days ago.", _SLEEP)
    else:
        yield Finding("night", "ok", f"The last was at {local(last)}.")


def _pending(settings: Settings, snapshot: Snapshot) -> list[Finding]:
    files = read_sources(snapshot, status=["active"])
    rows = snapshot.rows("nodes", ["id", "source_id", "stored_as", "model"]).filter(
        pl.col("model").is_null()
    )
    llm, backfill = settings.llm, "`spindle backfill --dry-run` says what it would cost to do."
    unsettled = snapshot.rows("states", ["settled"])["settled"].not_().sum()
    work = [
        (
            "Files that were read only in part",
            sum(not s.complete for s in files),
            "`spindle ingest` on them says why; `spindle list sources` names them.",
        ),
        (
            "Files that are no longer where they were",
            sum(not Path(s.path).exists() for s in files),
            "`spindle ingest` their new place, or `spindle forget --source` them.",
        ),
        (
            "Passages without a model's context",
            llm.endpoint("context") and int(rows["source_id"].is_in([s.id for s in files]).sum()),
            backfill,
        ),
        (
            "Summaries that no model has written",
            llm.endpoint("night") and _extracted(rows, snapshot),
            backfill,
        ),
        (
            "Notes that no night has seen",
            int(unsettled) * (unsettled >= settings.night.inbox_full),
            _SLEEP,
        ),
    ]
    found = [
        Finding("pending", "warning", f"{what}: {count:,}.", how)
        for what, count, how in work
        if count
    ]
    return found or [Finding("pending", "ok", "Nothing is left undone.")]


def _extracted(unwritten: pl.DataFrame, snapshot: Snapshot) -> int:
    """Those that a backfill would write."""
    ids = unwritten.filter(stored_as=SUMMARY)["id"].to_list()
    states = read_states(snapshot, id=ids).values()
    return sum(s.status == "active" and not s.faded and not s.pinned for s in states)
