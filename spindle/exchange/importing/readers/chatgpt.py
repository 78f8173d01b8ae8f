"""ChatGPT's conversations.json: of each conversation, the branch that the user ended on."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from spindle.exchange.importing.entry import Entry, Reading, words
from spindle.exchange.importing.readers.rows import Row

_CITATION = re.compile(
    "\ue200[^\ue201]{0,500}\ue201|[\ue203\ue204\ue206]|【\\d+(?::\\d+)?†[^】]*】"
)
_THINKING = ("thoughts", "reasoning_recap")


def is_conversation(values: Mapping[str, object]) -> bool:
    return isinstance(values.get("mapping"), dict)


def read_conversations(rows: Sequence[Row], reading: Reading) -> None:
    titles = Counter[str]()
    # Oldest first, so that namesakes keep their numbers in a later export.
    for row in sorted(rows, key=lambda row: row.first("createtime")):
        nodes = {id: _object(node) for id, node in _object(row.values.get("mapping")).items()}
        messages = {id: _object(n["message"]) for id, n in nodes.items() if n.get("message")}
        if row.values.get("is_do_not_remember"):
            reading.skipped["marked as not to be remembered"] += len(messages)
            continue
        if not (branch := _branch(nodes, row.first("currentnode"))):
            reading.unreadable.append(f"{row.place}: the conversation has no messages to follow")
            continue
        title = " ".join(row.first("title").split())
        titles[title] += 1
        name = (title or "Untitled") + f" ({titles[title]})" * (titles[title] > 1)
        at = reading.moment(row.first("createtime"), row.place)
        reading.skipped["abandoned edits"] += len(messages.keys() - set(branch))
        for id in filter(messages.__contains__, branch):
            message = messages[id]
            role, text = words(_object(message.get("author")).get("role")), _text(message)
            if reason := _why_skipped(message, role, text):
                reading.skipped[reason] += 1
                continue
            at = reading.moment(words(message.get("create_time")), row.place) or at
            reading.entries.append(
                Entry(text, row.lines, (), title or None, at, ref=id, role=role, conversation=name)
            )


def _branch(nodes: Mapping[str, Mapping[str, Any]], current: str) -> list[str]:
    """From the root on. Without a `current_node`, the latest message ends it."""

    def written(id: str) -> float:
        time = _object(nodes[id].get("message")).get("create_time")
        return time if isinstance(time, int | float) else 0

    id = current if current in nodes else max(reversed(list(nodes)), key=written, default="")
    branch: dict[str, None] = {}
    while id in nodes and id not in branch:
        branch[id] = None
        id = words(nodes[id].get("parent"))
    return list(reversed(branch))


def _text(message: Mapping[str, Any]) -> str:
    content = _object(message.get("content"))
    parts = content["parts"] if isinstance(content.get("parts"), list) else [content]
    # An object is an image, or speech with its transcription.
    texts = (words(part.get("text") if isinstance(part, dict) else part) for part in parts)
    return _CITATION.sub("", "\n\n".join(filter(None, texts))).strip()


def _why_skipped(message: Mapping[str, Any], role: str, text: str) -> str | None:
    is_hidden = _object(message.get("metadata")).get("is_visually_hidden_from_conversation")
    if is_hidden or role == "system":
        return "hidden from the conversation"
    if role not in ("user", "assistant") or message.get("recipient") not in (None, "all"):
        return "tool calls and results"
    if _object(message.get("content")).get("content_type") in _THINKING:
        return "the model's thinking"
    return None if text else "no text"


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
