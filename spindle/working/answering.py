"""`ask`: an answer from the assembled context, whose every citation is a memory in it."""

import re
import warnings
from dataclasses import replace
from functools import partial

from spindle.errors import SpindleWarning
from spindle.language.detect import is_vietnamese
from spindle.models.gateway import ModelFault
from spindle.models.llm import Query, Reply, Session
from spindle.models.llm.replies import shown_id
from spindle.recall.context.page import excerpt
from spindle.results import Answer, Context, Hit
from spindle.working.day import Day

_BUDGET = 3000  # tokens of context
_LONGEST = 20_000  # characters of an answer
_EXCERPTS = 3
_WIDTH = 500
_NEARLY_AS_GOOD = 0.4  # of the best score
_CITED = re.compile(r"\[([a-z0-9]{13})\]")


def answer(question: str, day: Day, *, deep: bool) -> Answer:
    reader, session = day.reader, Session(day.settings.llm, day.scope.folder)
    context, hits = reader.context(question, _BUDGET, None, deep=deep, whole=True)
    shown = {item.id for item in context.items}
    if not (hits := [hit for hit in hits if hit.id in shown]):
        return _no_answer(question)

    def pose(window: int) -> Query[Answer]:
        fitted = context
        if window < context.tokens:
            fitted, _ = reader.context(
                question, window, None, deep=deep, reinforce=False, whole=True
            )
        fields = {"question": question, "context": fitted.text, "today": f"{reader.now():%Y-%m-%d}"}
        return Query(fields, partial(_read, context=fitted, question=question))

    model = session.model("answer")
    written = model.ask("answer", pose) if model else None
    if model and not written:
        cause = " ".join(session.warnings())
        warnings.warn(f"Answered with excerpts. {cause}", SpindleWarning, stacklevel=4)
    return replace(written or _excerpts(hits), usage=session.usage())


def _read(reply: Reply, context: Context, question: str) -> Answer:
    given = reply.listed("citations")
    if reply.plain is None and reply.fields.get("answer", "missing") in (None, ""):
        return _no_answer(question)
    text, items = reply.text("answer", _LONGEST), {item.id: item for item in context.items}
    ids = dict.fromkeys(shown_id(id, items) for id in (*given, *_CITED.findall(text)))
    if not ids:
        raise ModelFault("its answer cited nothing")
    return Answer(text, tuple(items[id] for id in ids), "model")


def _excerpts(hits: list[Hit]) -> Answer:
    current = [hit for hit in hits if hit.status != "superseded"] or hits
    best = [hit for hit in current[:_EXCERPTS] if hit.score >= _NEARLY_AS_GOOD * current[0].score]
    text = "\n\n".join(f"{excerpt(hit, _WIDTH)} [{hit.id}]" for hit in best)
    return Answer(text, tuple(best), "excerpts")


def _no_answer(question: str) -> Answer:
    if is_vietnamese(question):
        return Answer("Bộ nhớ không có câu trả lời cho câu hỏi này.")
    return Answer("Memory has no answer to that.")
