"""Which files an import reads."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from spindle.exchange.importing import discovery
from spindle.ingest.credential_files import SKIPPED, is_credential_file
from spindle.language.normalise import clean
from spindle.results import Failure
from spindle.settings.limits import LimitSettings
from spindle.store.naming import resolved

_MOST_NAMED = 5


@dataclass(frozen=True)
class File:
    path: Path
    is_named: bool  # by the user; one that was only found may well be something else

    @property
    def name(self) -> str:
        return clean(self.path.name)

    @property
    def modified(self) -> datetime:
        return datetime.fromtimestamp(self.path.stat().st_mtime, UTC)


@dataclass
class Plan:
    files: list[File] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    credentials: list[Path] = field(default_factory=list)  # key and credential files left out


def make_plan(paths: Sequence[str | Path], limits: LimitSettings) -> Plan:
    """With no paths, the old memories of the current project."""
    plan = Plan()
    named = [Path(resolved(path)) for path in paths]
    found = [] if named else discovery.old_memories(Path.cwd())
    if not named and not found:
        plan.warnings.append(nothing_found(Path.cwd()))
    for path in named:
        found += _in_folder(path, limits, plan) if os.path.isdir(path) else [path]  # noqa: PTH112
    plan.credentials += [path for path in found if is_credential_file(path)]
    plan.credentials = sorted(set(plan.credentials) - set(named))  # One that is named is read.
    plan.warnings += [f"{path}: {SKIPPED}" for path in plan.credentials]
    wanted = [path for path in dict.fromkeys(found) if path not in plan.credentials]
    plan.files = [File(path, path in named) for path in wanted]
    return plan


def nothing_found(folder: Path) -> str:
    return (
        f"No MEMORY.md, CLAUDE.md, memory folder or the like is in {discovery.project_root(folder)}"
        ". Name the files to import."
    )


def _in_folder(folder: Path, limits: LimitSettings, plan: Plan) -> list[Path]:
    def failed(error: OSError) -> None:
        cause = f"cannot list this folder: {(error.strerror or 'unknown').lower()}"
        plan.failures.append(Failure(str(error.filename), cause))

    if discovery.holds_home(folder):
        cause = "it holds your whole home; name the files or folders that have memories"
        plan.failures.append(Failure(str(folder), cause))
        return []
    listed_files = list(discovery.files_under(folder, failed, limits))
    credentials = {file for file in listed_files if is_credential_file(file)}
    plan.credentials += credentials
    files = [file for file in listed_files if file not in credentials]
    if others := [file.name for file in files if not discovery.may_hold_memories(file)]:
        listed = ", ".join(others[:_MOST_NAMED]) + ", …" * (len(others) > _MOST_NAMED)
        plan.warnings.append(
            f"{folder}: passed over {len(others):,} of its files, which by their names hold no "
            f"memories ({listed}); name a file to import it"
        )
    elif not listed_files:
        plan.warnings.append(f"{folder}: it has no files")
    return [Path(resolved(file)) for file in files if discovery.may_hold_memories(file)]
