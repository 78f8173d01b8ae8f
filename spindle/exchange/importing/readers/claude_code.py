"""Claude Code transcripts: what the user and the assistant said, without the tools' traffic."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from spindle.exchange.importing.entry import Entry, Reading, words
from spindle.exchange.importing.readers.rows import Row

_ROLES = ("user", "assistant")
# The client writes these into a user's line.
_INJECTED = re.compile(
    r"<(system-reminder|command-(?:name|message)|local-command-\w+|bash-std\w+|ide_\w+"
    r"|task-notification|user-prompt-submit-hook)>.*?</\1>"
    r"|</?command-args>|\[Request interrupted by user[^\]]*\]",
    re.DOTALL,
)
_BY_THE_CLIENT = "written by the client, not said"
_NOT_SAID = {
    "tool_use": "tool calls and results",
    "tool_result": "tool calls and results",
    "thinking": "the model's thinking",
    "redacted_thinking": "the model's thinking",
}


def is_line(values: Mapping[str, object]) -> bool:
    return values.get("type") in _ROLES and isinstance(values.get("message"), dict)


def read_transcript(rows: Sequence[Row], reading: Reading) -> None:
    sessions = list(dict.fromkeys(filter(None, (row.first("sessionid") for row in rows))))
    replies: dict[str, int] = {}  # by `message.id`, its place among the entries
    for row in rows:
        role, message = row.first("type"), row.values.get("message")
        if role not in _ROLES or row.values.get("isMeta") or row.values.get("isApiErrorMessage"):
            reading.skipped[_BY_THE_CLIENT] += 1
            continue
        if not isinstance(message, dict) or not isinstance(message.get("content"), str | list):
            reading.unreadable.append(f"{row.place}: the message has no content")
            continue
        text, otherwise = _said(message["content"])
        reply = words(message.get("id"))
        if not text:
            reading.skipped[otherwise] += 1
        elif reply in replies:
            begun = reading.entries[replies[reply]]
            lines = begun.lines and row.lines and (begun.lines[0], row.lines[1])
            whole = replace(begun, text=f"{begun.text}\n\n{text}", lines=lines)
            reading.entries[replies[reply]] = whole
        else:
            replies |= {reply: len(reading.entries)} if reply else {}
            # An agent wrote the "user" lines of a side chain, and the summary of a full context.
            by_agent = row.values.get("isSidechain") or row.values.get("isCompactSummary")
            session = row.first("sessionid")
            turn = Entry(
                text,
                row.lines,
                at=reading.moment(row.first("timestamp"), row.place),
                ref=row.first("uuid") or row.place,
                role="assistant" if by_agent else role,
                conversation=session if session in sessions[1:] else None,
            )
            reading.entries.append(turn)


def _said(content: str | list[object]) -> tuple[str, str]:
    """The text, and why the line is skipped if there is none."""
    given = [content] if isinstance(content, str) else content
    blocks = [each if isinstance(each, dict) else {"type": "text", "text": each} for each in given]
    texts = [words(block.get("text")) for block in blocks if block.get("type") == "text"]
    sort = words(blocks[0].get("type")) if blocks else ""
    otherwise = _BY_THE_CLIENT if any(texts) else _NOT_SAID.get(sort, "no text")
    return _INJECTED.sub("", "\n\n".join(texts)).strip(), otherwise
