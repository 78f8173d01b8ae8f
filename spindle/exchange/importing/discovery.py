"""Where old memories are kept: in a project, and in a folder that the user names."""

import errno
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from spindle.ingest.credential_files import is_credential_file
from spindle.ingest.limits import DEFAULT_LIMITS, past
from spindle.settings.limits import LimitSettings
from spindle.store.naming import resolved

_FILE = re.compile(
    r"(?:memory|memories|claude|claude\.local|agents|gemini)\.md"
    r"|(?:memory|memories)\.(?:jsonl?|txt)|(?:memory|memories|graph)\.(?:db|sqlite3?)",
    re.IGNORECASE,
)
_FOLDER = re.compile(r"\.?(?:memory|memories|memory-bank)", re.IGNORECASE)
# Below the root, only these are looked into.
_PLACES = ("", "data", ".claude", ".agent", ".agents", ".agent/data", ".gemini", ".serena")
_SUFFIXES = {".md", ".markdown", ".mdc", ".txt", ".log", ".json", ".jsonl", ".ndjson"}
_DATABASES = {".db", ".sqlite", ".sqlite3"}
_CODE = {".py", ".js", ".ts", ".go", ".rs", ".java", ".c", ".cc", ".cpp", ".h", ".cs", ".rb"}
_CLUTTER = {"node_modules", "__pycache__", "__MACOSX"}


def project_root(folder: Path) -> Path:
    """The git root, or else the folder. A repository of dotfiles makes no project of a home."""
    folder = Path(resolved(folder))
    for each in (folder, *folder.parents):
        if holds_home(each):
            break
        if os.path.lexists(each / ".git"):
            return each
    return folder


def old_memories(folder: Path) -> list[Path]:
    """The memory files of the project that `folder` is in. It looks in the usual places only, so
    it is quick wherever it is called."""
    root = project_root(folder)
    found = [path for place in _PLACES for path in _in_place(root / place)]
    found += filter(may_hold_memories, files_under(_claude_code_memory(root)))
    return list(dict.fromkeys(Path(resolved(path)) for path in found))


def holds_home(folder: Path) -> bool:
    return Path(resolved("~")).is_relative_to(folder)


def may_hold_memories(path: Path) -> bool:
    """Any text can be read as notes, so in a folder the name has to keep source code out."""
    suffixes = [suffix.lower() for suffix in path.suffixes] or [".txt"]
    is_text = not _SUFFIXES.isdisjoint(suffixes) and suffixes[-1] not in _CODE
    return is_text or suffixes[-1] in _DATABASES


def files_under(
    folder: Path,
    on_error: Callable[[OSError], None] | None = None,
    limits: LimitSettings = DEFAULT_LIMITS,
) -> Iterator[Path]:
    """All but Spindle's stores, and hidden files other than credentials, which the caller reports.
    Git's ignore rules do not count, since memories are mostly kept out of git."""
    for parent, folders, files in os.walk(folder, onerror=on_error):
        if "commit.json" in files and "tables" in folders:
            folders.clear()
            continue
        if len(Path(parent).parts) - len(folder.parts) > limits.nesting:
            folders.clear()
            if on_error:
                on_error(OSError(errno.ENAMETOOLONG, past(limits, "nesting"), parent))
            continue
        folders[:] = sorted(n for n in folders if not n.startswith(".") and n not in _CLUTTER)
        paths = (Path(parent, name) for name in sorted(files))
        yield from (p for p in paths if not p.name.startswith(".") or is_credential_file(p))


def _in_place(place: Path) -> Iterator[Path]:
    with suppress(OSError):
        for path in sorted(place.iterdir()):
            if _FILE.fullmatch(path.name) and path.is_file():
                yield path
            elif _FOLDER.fullmatch(path.name) and not holds_home(Path(resolved(path))):
                files = list(files_under(path))
                is_code = any(file.suffix in _CODE for file in files)  # a package called memory
                yield from (
                    file
                    for file in files
                    if (_FILE.fullmatch(file.name) if is_code else may_hold_memories(file))
                )


def _claude_code_memory(root: Path) -> Path:
    """It keeps each project's MEMORY.md outside the project."""
    home = Path(resolved(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"))
    return home / "projects" / re.sub("[^A-Za-z0-9]", "-", str(root)) / "memory"
