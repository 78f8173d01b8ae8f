"""Decide which open tasks a turn or a note closes. Turns, `/done` and the night all decide here.

A report closes the task whose verb and object it matches. A turn that directly follows the task's
own need not name the work: the user may say "never mind", or the assistant may carry it out.
A turn that only sounds like the end of a task raises a doubt.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from spindle.language.completion import (
    CLOSING_THRESHOLD,
    LIKELY,
    CompletionReport,
    ReportMatch,
    could_do_task,
    is_same_task,
    match_paraphrase,
    match_report,
    only_prepares,
)
from spindle.language.completion.vocabulary import MENDING, verb_term
from spindle.notes.router.chatter import is_chatter
from spindle.notes.router.completion_reports import (
    MOST_SENTENCES,
    TurnReports,
    parse_reports,
    parse_task_name,
)
from spindle.notes.router.phrases import inline_pattern
from spindle.notes.router.sentences import (
    Clause,
    OwnWords,
    Sentence,
    is_question,
    own_words,
    split_clauses,
    whole_clause,
)
from spindle.notes.router.task_endings import (
    Wording,
    closest_part,
    ending_likelihood,
    subject_likelihood,
    turn_parts,
)
from spindle.notes.router.task_parsing import ParsedTask, parse_task

_LEAST_KEPT = 0.3  # a lower likelihood is not kept, even as a doubt
_SUREST_DOUBT = CLOSING_THRESHOLD - 0.01
_LEAST_ON_SUBJECT = 0.2  # below this, a report has the task's verb or a common word only by chance
_FIGURE = re.compile(r"\d+")
_CODE = re.compile(r"(?=.*(?:[=\\{\[]|\w\(|;$)).*[^.!?]")  # a line that does not end as prose does
_VALUES = re.compile(r"\W?\d\S*(?: \S+){0,3}|(?:[^\s,]+, ){2,}\S+(?: \S+){0,2}")  # "Ana, Ben, Cleo"
_NEGATED_NOUN = r"\b(?P<noun>\w+) {not}(?P<quality> \w+)"
# The sets of phrases by which a reply puts work off, and all those that rule out a result.
_DEFERRING = ("promising", "acknowledging")
_NO_RESULT = (*_DEFERRING, "setback", "pending", "unreal", "advising")


class OpenTask(NamedTuple):
    """A task that a report could end."""

    id: str
    text: str
    author: str = "user"
    just_opened: bool = False  # by the user's latest turn of this conversation


def closing_likelihoods(
    text: str, tasks: Sequence[OpenTask], role: str = "user", author: str = "user"
) -> dict[str, float]:
    """Return, by task id, how likely it is that the text ends each task.

    From `CLOSING_THRESHOLD` on, the task is to be closed. A lower likelihood is kept as a doubt.
    """
    if not tasks:
        return {}
    recent = [task for task in tasks if task.just_opened]
    order = parse_task(recent[0].text) if role == "assistant" and len(recent) == 1 else None
    if order and order.is_order:
        text = _without_echoed_negation(text, recent[0].text)
    words = own_words(text)
    reports, parts = parse_reports(words, role), turn_parts(words.sentences)
    if role == "user":  # "I renewed my passport" says nothing of a colleague's
        tasks = [t for t in tasks if t.author == author or not parse_task(t.text).is_personal]
    found = _by_words(tasks, parts) if role == "user" else {}
    for report in reports.done:
        for task, likelihood in _best_matches(report, tasks).items():
            if subject_likelihood(task.text, closest_part(task.text, parts)) >= _LEAST_ON_SUBJECT:
                likelihood = min(likelihood, _ceiling_for_pending_work(task, report, reports))
                found[task.id] = max(likelihood, found.get(task.id, 0))
    if len(recent) == 1 and max(found.values(), default=0) < CLOSING_THRESHOLD:
        [task] = recent
        reply = (
            _by_assistants_reply(order, text, reports)
            if order
            else _by_users_follow_up(task, reports)
        )
        found[task.id] = max(reply, found.get(task.id, 0))
    return {id: round(each, 2) for id, each in found.items() if each >= _LEAST_KEPT}


def tasks_named_by(words: str, tasks: Sequence[OpenTask]) -> list[OpenTask]:
    """Return the tasks that the words after `/done` fit best."""
    report = parse_task_name(words)
    fitting = [task for task in tasks if _match(task, report).likelihood >= CLOSING_THRESHOLD]
    return list(_best_matches(report, fitting))


def _by_words(tasks: Sequence[OpenTask], parts: Sequence[Wording]) -> dict[str, float]:
    """Return a doubt about the task that a turn is most likely about, if it sounds like an end."""
    said = {task: closest_part(task.text, parts) for task in tasks}
    on_subject = {task: subject_likelihood(task.text, part) for task, part in said.items()}
    task = max(on_subject, key=on_subject.__getitem__, default=None)
    if task is None or on_subject[task] < _LEAST_KEPT:
        return {}
    likelihood = on_subject[task] * ending_likelihood(task.text, said[task])
    return {task.id: min(likelihood, _SUREST_DOUBT)}


def _match(task: OpenTask, report: CompletionReport) -> ReportMatch:
    return match_paraphrase(parse_task(task.text).work, report)


def _best_matches(report: CompletionReport, tasks: Sequence[OpenTask]) -> dict[OpenTask, float]:
    """Return the tasks that match a report best. Different tasks that tie share its likelihood."""

    def rank(found: ReportMatch) -> tuple[float, int, bool]:
        return found.likelihood, found.shared, not found.missing

    fits = {task: _match(task, report) for task in tasks}
    top = max(fits.values(), key=rank, default=ReportMatch(0))
    if not top.likelihood:
        return {}
    best = [task for task, found in fits.items() if rank(found) == rank(top)]
    works = [parse_task(task.text).work for task in best]
    if all(is_same_task(works[0], work) for work in works[1:]):
        return dict.fromkeys(best, top.likelihood)
    return dict.fromkeys(best, top.likelihood / len(best))


def _ceiling_for_pending_work(
    task: OpenTask, report: CompletionReport, reports: TurnReports
) -> float:
    """Return the highest likelihood that a report can have, given the work said to be left."""
    left = parse_task(task.text).work.object_terms & {
        t for work in reports.pending for t in work.object_terms
    }
    if left - report.work.object_terms:  # "bought milk, still need eggs"
        return 0.0
    return LIKELY if left else 1.0


def _by_users_follow_up(task: OpenTask, reports: TurnReports) -> float:
    """Judge a user's turn that follows the task's own, and so need not name the work."""
    bare = [report for report in reports.done if not report.work.object_terms]
    if any(report.kind == "called_off" for report in bare):  # "never mind"
        return 1.0
    return (
        LIKELY if any(could_do_task(parse_task(task.text).work, report) for report in bare) else 0.0
    )


def _by_assistants_reply(task: ParsedTask, reply: str, reports: TurnReports) -> float:
    """Return how likely it is that a reply carries out the task that the user has just given.

    An answer alone closes nothing, since advice and a diagnosis are answers too. The reply must
    show the work: by a deed ("Wrapped it in a cache"), by the text or figure that was asked for
    ("46.50 each"), or by the new state of the object ("It exits with 1 now").
    """
    if any(_has_phrase(clause, _DEFERRING, task) for clause in reports.opening):
        return 0.0
    words = own_words(reply)
    sentences = [each for each in words.sentences[:MOST_SENTENCES] if not is_chatter(each.text)]
    said = [clause for sentence in sentences for clause in split_clauses(whole_clause(sentence))]
    deeds = [*reports.done, *_handed_over(said)]
    by_deed = max((_by_deed(task, deed) for deed in deeds), default=0.0)
    order = Sentence(task.text, task.text)
    if not task.is_order or order.has("beyond_the_chat") or _only_discusses(sentences, task):
        return by_deed
    if _is_bare_result(task, reply, words):
        return 1.0
    return max(by_deed, _by_new_state(task, said, on_screen=order.has("on_screen")))


def _without_echoed_negation(reply: str, order: str) -> str:
    """Drop a "không" that belongs to the name of the order's object, as in "biến không dùng"."""
    language = Sentence(order, order).languages[0]
    if language == "en":
        return reply
    for found in inline_pattern(language, _NEGATED_NOUN).finditer(order):
        reply = reply.replace(found[0], found["noun"] + found["quality"])
    return reply


def _handed_over(said: Sequence[Clause]) -> list[CompletionReport]:
    """Read "here is the chart" as "I have prepared the chart"."""
    rests = filter(None, (clause.after("handing_over") for clause in said))
    return [
        CompletionReport(rest.as_work(), "done", verb_term("prepare"), "speaker") for rest in rests
    ]


def _by_deed(task: ParsedTask, deed: CompletionReport) -> float:
    """Judge a deed. One that answers an order need not use the order's words."""
    if not could_do_task(task.work, deed):
        return 0.0
    if not task.is_order and match_report(task.work, deed).likelihood < LIKELY:
        return 0.0  # "Done" may mean "noted"
    # With no doer, a deed on something else is as likely news: "The bill has doubled".
    terms = {deed.verb, *deed.work.words}
    is_unrelated = deed.work.groups and terms.isdisjoint(
        {task.work.action, *task.work.object_terms}
    )
    is_news = is_unrelated and deed.doer != "speaker" and not task.is_instruction
    return LIKELY if is_news or deed.hedged or only_prepares(task.work, deed) else 1.0


def _is_bare_result(task: ParsedTask, reply: str, words: OwnWords) -> bool:
    """Tell whether the reply is itself what was ordered: a figure, a text, code or a list."""
    if task.asks_for == "figure":
        return not set(_FIGURE.findall(reply)) <= set(task.work.words)
    quoted = sum(sentence.masked.count("_") for sentence in words.sentences)
    if 2 * quoted > len(reply) or (words.pasted and task.asks_for == "text"):
        return True
    gives_values = task.is_instruction or _FIGURE.search(task.text)
    return bool(_CODE.fullmatch(reply) or (gives_values and _VALUES.fullmatch(reply)))


def _by_new_state(task: ParsedTask, said: Sequence[Clause], *, on_screen: bool) -> float:
    """Judge whether what a reply says of the task's object is the result or only a remark."""
    work = task.work
    is_edit = on_screen and task.is_instruction
    if work.delegated or (task.is_personal and not is_edit):
        return 0.0
    states = [clause for clause in said if not (clause.match("speaker") or clause.match("past"))]
    about = [
        c
        for c in states
        if c.match("the_same_thing") or c.as_work().object_terms & work.object_terms
    ]
    # The result of an edit is often told in other words: "All output is escaped now".
    if any(clause.search("changed") for clause in (states if is_edit else about)):
        return 1.0
    if not about or work.action in MENDING:  # to say how a broken thing behaves is a diagnosis
        return 0.0
    figures = set(filter(_FIGURE.match, work.object_terms))
    # As the subject, the order's figure is only being discussed: "3.13 drops some modules".
    said_of_it = (clause.as_work().words for clause in about)
    echoes = any(work.action in words or figures.intersection(words[1:]) for words in said_of_it)
    return 1.0 if echoes or task.is_instruction else LIKELY


def _only_discusses(sentences: Sequence[Sentence], task: ParsedTask) -> bool:
    """Tell whether a reply asks back, advises, explains, promises or fails."""
    for position, sentence in enumerate(sentences):
        if is_question(sentence):
            return position == 0  # a later question offers more, after the result
        whole = whole_clause(sentence)
        if _has_phrase(whole, _NO_RESULT, task):
            return True
        if any(c.match("advice") or c.match("before_the_verb") for c in split_clauses(whole)):
            return True
    return False


def _has_phrase(clause: Clause, sets: Sequence[str], task: ParsedTask) -> bool:
    """Tell whether a clause has one of the phrases, other than as an echo of the task's words."""
    for found in filter(None, map(clause.search, sets)):
        last_words = clause.text[: found.end()].split()[-2:]
        if len(last_words) == 1 or " ".join(last_words) not in task.text:
            return True
    return False
