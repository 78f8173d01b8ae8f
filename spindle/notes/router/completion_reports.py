"""Parse the clauses of a turn that report work as done, or call it off.

Only a clause of a known form reports anything, so "I nearly paid it", "once it is paid" and "Tom
says that it is paid" need no rule of their own.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from spindle.language.completion import CompletionReport, WorkPhrase
from spindle.language.completion.matching import Doer, ReportKind, RestOfTurn
from spindle.language.completion.vocabulary import verb_term
from spindle.notes.router.phrases import inline_pattern
from spindle.notes.router.sentences import Clause, OwnWords, Sentence, split_clauses, whole_clause

MOST_SENTENCES = 30  # that are read of one turn
_LONGEST_TOPIC = 8  # words; a longer clause does more than name the subject of the next
_DONE_KINDS = ("done", "past", "state", "place")  # as opposed to work that is called off
# Clauses that fit one of the forms below by chance, such as "taking the bike in".
_NO_DEED = re.compile(r".*\b(?:did not|came up)\b|\w{3,}ing (?:the|my|our|an?) .* in\b")
_CONJUNCTION = re.compile(" (?:and|và) ")
# The forms of an English clause, in the notation of the phrases.
_ACTIVE = r"(?P<doer>{speaker}|{adverbs}(have )?{adverbs})"
_SUBJECT = r"(?P<object>{pronoun} |{noun_phrase})"
_BY_THE_SPEAKER = (
    # "managed to book the venue"
    _ACTIVE + r"{achieving} {adverbs}(?P<verb>\w+)(?P<object>.*)",
    # "I finished writing the tests"
    _ACTIVE + r"{finishing}( {task_of})?( (?P<verb>\w{2,}ing))?(?P<object> .*|$)",
    # "got the tyres changed"
    _ACTIVE + r"(got|gotten|had) (?P<object>.+?) (?P<verb>{done_state}|{past}|{past_or_order})"
    r"( {time})*$",
    # "I am signed up for pottery"
    r"(?P<doer>(i am|we are) {adverbs})(?P<verb>{past})(?P<object> (up|in|for|with) .*)",
    # "added the index"
    _ACTIVE + r"(?P<verb>{past}|{past_or_order})(?P<object> .*|$)",
)
_WITH_NO_DOER = (
    # "the unused keys were removed", ahead of the forms that would take "unused" for the verb
    _SUBJECT + r"{copula}(?P<verb>{past}|{past_or_order})(?P<rest>$| (?!{determiner}\b).*)",
    # "the guide is done"
    _SUBJECT
    + r"{copula}?{adverbs}(?P<verb>{done_state})(?P<rest>( {time})*$| (on|in|at|for|to|from) .*)",
    # "the upgrade was merged"
    _SUBJECT + r"{copula}?{adverbs}(?P<verb>{past}|{past_or_order}(?= up|$))"
    r"(?P<rest>$| (?!{determiner}\b).*| {time}$)",
    # "the export works now"
    _SUBJECT + r"((now|finally) (?P<verb>{running})|(?P<again>{running})( fine| ok)? (now|again))"
    r"\b(?P<rest>.*)",
)
# "Priya fixed the crash"
_BY_ANOTHER = (
    r"(?P<doer>{noun_phrase}|he |she |they )(has |have )?{adverbs}(?P<verb>{past}) "
    r"(?P<object>(the|our|my) .*)"
)
# "the bucket is in the new account now"
_IS_NOW = (
    _SUBJECT + r"((is|are) now|now \w+s?|(is|are|\w+s|run|live|use)(?=.* now$)) "
    r"(?P<rest>(?!.*\b(not|no|being|\w+ing)\b).*)"
)
# "the sofa is in the den"
_IS_THERE = _SUBJECT + r"(is|are) {adverbs}(?P<rest>(in|on|at|off) .*)"
# Results, each with the verb of the work that brings it about.
_RESULTS = (
    # "the tap doesn't drip any more"
    (
        "fixed",
        _SUBJECT
        + r"((does|do|is|are) not(?=.* any ?more)|((is|are) )?no longer|(has |have )?stopped)"
        r" (?P<rest>{trouble}\b.*)",
    ),
    # "the sink drains properly"
    ("fixed", _SUBJECT + r"(?P<rest>(?!{not_a_noun}\b)\w+s) (fine|properly|normally) (now|again)$"),
    # "the login test is stable now"
    ("fixed", _SUBJECT + r"(is|are) {adverbs}(fine|stable|reliable|fast|normal) (now|again)$"),
    # "we are on Node 22 now"
    ("upgraded", r"we are {adverbs}on (?P<object>.*\d.*) now$"),
    # "no more warnings in the build"
    ("fixed", r"no more (?P<object>(\w+ ){0,2}{trouble}\b.*)"),
    # "Henrik has his drill back"
    (
        "delivered",
        r"(?P<rest>{noun_phrase})((has|have)(?=.* (now|back)$| (his|her|their) )"
        r"|(has |have )?received) (the|his|her|their|my|our) (?P<object>(?!.* from ).*)",
    ),
    # "the smoke alarm has a new battery"
    ("have", r"(?P<rest>{noun_phrase})(now )?(has|have)( got)? (?P<object>(an? )?(new|fresh) .*)"),
    # "the room is ready to paint"
    ("prepared", _SUBJECT + r"{copula}?{adverbs}ready (for|to) "),
    # "finally got round to it"
    ("tackled", _ACTIVE + r"got(ten)? a?round to (?P<object>(it|that)\b|(the|my) .*)"),
)
# A clause with "is" or "can" is any remark on its subject, unless it ends by marking a change.
_REMARK = r" (?!({determiner}|i|we)\b){not_a_noun}\b"
_OUTCOME = r" (now|again|at last|like new|its new \w+)$"
# "máy giặt hết kêu rồi"
_MENDED_IN_VIETNAMESE = r"(?P<object>.*?)\b{ceasing}( bị)? (?P<rest>{trouble}\b.* (rồi|nữa)){end}"


@dataclass(frozen=True)
class TurnReports:
    """The work that a turn says is over, and the work that it says is not."""

    done: tuple[CompletionReport, ...] = ()
    pending: tuple[
        WorkPhrase, ...
    ] = ()  # such as "the tests" in "… but I haven't written the tests"
    opening: tuple[Clause, ...] = ()  # the clauses before the first report


def parse_reports(words: OwnWords, role: str = "user") -> TurnReports:
    """Parse a user's or an assistant's turn. An assistant can report work, but call none off."""
    if role not in ("user", "assistant"):
        return TurnReports()
    said = [
        (clause, asserted)
        for sentence in words.sentences[:MOST_SENTENCES]
        for clause, asserted in _assertions(sentence)
    ]
    found, non_reports = _find_reports(said, role)
    dismisses = role == "user" and _ends_in_dismissal(said)
    if dismisses and said[0][0] in non_reports:
        found.append(CompletionReport(said[0][0].as_work(), "remark"))
    if found and len(said) > 1:
        asserted = [clause for clause, is_asserted in said if is_asserted]
        turn = RestOfTurn(
            frozenset(term for clause in asserted for term in _subject_terms(clause)),
            dismisses=dismisses,
            leaves_work=any(clause.search("pending") for clause, _ in said),
        )
        found = [replace(report, turn=turn) for report in found]
    if role == "assistant":
        found = [report for report in found if report.kind in _DONE_KINDS]
    pending = tuple(
        clause.as_work() for clause in non_reports if found and clause.search("pending")
    )
    opening = takewhile(non_reports.__contains__, (clause for clause, _ in said))
    return TurnReports(tuple(found), pending, tuple(opening))


def parse_task_name(words: str) -> CompletionReport:
    """Parse the words by which a user names a task that is to be closed."""
    words = words.removesuffix(" one")  # "the timezone one"
    return CompletionReport(whole_clause(Sentence(words, words)).as_work(), "named")


def _find_reports(
    said: Sequence[tuple[Clause, bool]], role: str
) -> tuple[list[CompletionReport], list[Clause]]:
    """Return the reports in a turn's clauses, and the clauses that report nothing."""
    found: list[CompletionReport] = []
    non_reports: list[Clause] = []
    for position, (clause, asserted) in enumerate(said):
        is_joined = clause.opener == "and" and not clause.match("speaker")
        previous = said[position - 1][0] if position else None
        visit = previous if is_joined and previous and previous.match("visit") else None
        # After "I haven't paid", "and booked" is denied too.
        if not asserted or (is_joined and previous in non_reports and not visit):
            non_reports.append(clause)
            continue
        reports = list(_clause_reports(clause, role, previous if previous in non_reports else None))
        if visit and not visit.match("own_visit"):  # "the plumber came and fixed it"
            reports = [replace(report, doer="other") for report in reports]
        if not reports:
            non_reports.append(clause)
        elif previous and previous not in non_reports and found:
            reports += _with_earlier_object(reports[0], clause, found[-1])
        found += _qualified_by([later for later, _ in said[position + 1 :]], reports)
    return found, non_reports


def _with_earlier_object(
    report: CompletionReport, clause: Clause, earlier: CompletionReport
) -> list[CompletionReport]:
    """Resolve the pronoun of "I read the contract and signed it", if the report has one."""
    has_pronoun = not (report.work.object_terms or clause.vietnamese) and clause.search("it")
    if not (has_pronoun and report.work.action and report.kind == earlier.kind == "done"):
        return []
    return [replace(report, work=replace(earlier.work, action=report.work.action))]


def _ends_in_dismissal(said: Sequence[tuple[Clause, bool]]) -> bool:
    """Tell whether a turn is one clause and "so cross it off". After two, "it" is unclear."""
    if len(said) != 2 or not all(asserted for _, asserted in said):
        return False
    return bool(said[1][0].match("dismissal"))


def _assertions(sentence: Sentence) -> Iterator[tuple[Clause, bool]]:
    """Yield each clause, and whether it is asserted rather than asked, supposed or doubted."""
    whole = whole_clause(sentence)
    if sentence.ticked:
        whole = replace(whole, text=f"{whole.text}, done")
    parts = split_clauses(whole)
    asks = sentence.masked.rstrip("!) ").endswith(("?", "？"))
    is_doubted = sentence.ticked is False or bool(whole.search("unsure"))
    if parts and (asks or whole.vietnamese):
        last = parts[-1]
        is_doubted |= bool(
            last.search("tag_question") if last.vietnamese else last.match("tag_question")
        )
    for position, clause in enumerate(parts, start=1):
        is_question = clause.match("question") and not inline_pattern("en", "{elliptical}").match(
            clause.text
        )
        is_doubted |= bool(is_question or clause.search("unreal"))
        is_asked = asks and position == len(parts)
        is_no_ending = any(map(clause.search, ("long_ago", "habit", "in_part")))
        yield clause, not (is_doubted or is_asked or is_no_ending)


def _qualified_by(
    later: Sequence[Clause], reports: list[CompletionReport]
) -> list[CompletionReport]:
    """Drop reports that a failure follows, and hedge those that "but" or "half of" follows."""
    if not reports or not later or reports[0].kind not in _DONE_KINDS:
        return reports
    if any(clause.search("setback") or clause.match("unsure") for clause in later):
        return []
    is_hedged = bool(replace(later[0], text=later[0].opener or later[0].text).match("contrast"))
    is_hedged |= any(clause.search("in_part") for clause in later)
    return [replace(report, hedged=is_hedged) for report in reports]


def _clause_reports(clause: Clause, role: str, topic: Clause | None) -> Iterator[CompletionReport]:
    """Yield what a clause reports. "Bought milk and eggs" reports both together, and each alone."""
    parsed = _parse_unlisting(clause) or _parse_result(clause) or _parse_call_off(clause)
    if not parsed and clause.vietnamese:
        parsed = _parse_done_in_vietnamese(clause)
    if not parsed and not clause.vietnamese:
        parsed = _parse_done_in_english(clause, role)
    if not parsed:
        return
    if role == "assistant" and clause.search("acknowledging"):
        return
    objects = [parsed.object]
    if not parsed.object.as_work().object_terms and topic and _is_topic(topic):
        objects = [topic]  # "Munich hotel: booked"
        if clause.vietnamese:
            objects = [replace(topic, text=f"{topic.text} {parsed.object.text}")]
    elif len(parts := _CONJUNCTION.split(parsed.object.text)) > 1 and parsed.kind != "named":
        objects += [replace(parsed.object, text=part) for part in parts]
    for each in objects:
        yield CompletionReport(
            each.as_work(parsed.verb), parsed.kind, verb_term(parsed.verb), parsed.doer
        )


def _subject_terms(clause: Clause) -> tuple[str, ...]:
    """Return the terms of a clause's subject, unless it says that work is left."""
    groups = clause.before("before_the_predicate").as_work().groups
    is_left = clause.search("pending") or clause.match("imperative")
    return groups[0].terms if groups and not is_left and _tells_an_outcome(clause) else ()


def _tells_an_outcome(clause: Clause) -> bool:
    """Tell an outcome ("the kettle is quiet now") from a remark ("the rent is another matter")."""
    if clause.as_work().partial or clause.search("onto_the_list"):
        return False
    is_remark = inline_pattern("en", _REMARK).search(clause.text) or clause.search("deferred")
    return not is_remark or bool(inline_pattern("en", _OUTCOME).search(clause.text))


def _is_topic(clause: Clause) -> bool:
    """Tell whether a clause can be the subject of the next one, as in "Munich hotel: booked"."""
    is_short = len(clause.text.split()) <= _LONGEST_TOPIC
    return is_short and not (clause.search("pending") or clause.search("not_a_deed"))


@dataclass(frozen=True)
class _ParsedClause:
    kind: ReportKind
    object: Clause
    verb: str = ""
    doer: Doer = "unsaid"


def _parse_unlisting(clause: Clause) -> _ParsedClause | None:
    """Read "remove … from my to-do list", or "I no longer track …"."""
    if clause.search("off_the_list") and (rest := clause.after("unlisting")):
        return _ParsedClause("named", rest.before("off_the_list"))
    if rest := clause.after("untracking"):
        name = rest.before("on_the_list")
        return _ParsedClause("named", replace(name, text=name.text.removesuffix(" one")))
    return None


def _parse_result(clause: Clause) -> _ParsedClause | None:
    """Read a result as the deed that it implies: what no longer leaks has been fixed."""
    shapes = (("sửa", _MENDED_IN_VIETNAMESE),) if clause.vietnamese else _RESULTS
    if clause.vietnamese and clause.before("trouble").without("ceasing").search("not_a_deed"):
        return None
    for verb, shape in shapes:
        if found := inline_pattern(clause.languages[0], shape).match(clause.text):
            return _ParsedClause("done", replace(clause, text=_object(found, clause)), verb)
    return None


def _object(found: re.Match[str], clause: Clause) -> str:
    """Join a form's object and its rest by a preposition, so that they stay separate groups."""
    parts = found.groupdict(default="")
    joiner = " cho " if clause.vietnamese else " to "
    return joiner.join(filter(None, (parts["object"].strip(), parts.get("rest", "").strip())))


def _parse_call_off(clause: Clause) -> _ParsedClause | None:
    """Parse "never mind the export", "drop the export" or "the export is cancelled"."""
    if clause.search("yet"):
        return None
    if rest := clause.after("called_off"):
        rest = rest.after("task_of") or rest
        verb = None if rest.vietnamese else rest.match("verb")
        if verb:
            return _ParsedClause("called_off", rest.part(verb.end()), verb[0], "speaker")
        return _ParsedClause("called_off", rest, doer="speaker")
    if rest := clause.after("dropped"):
        return _ParsedClause("dropped", rest)
    subject = clause.before("is_called_off")
    if subject is not clause and not subject.search("pending") and not subject.match("speaker"):
        return _ParsedClause("called_off", subject)
    return None


def _parse_done_in_vietnamese(clause: Clause) -> _ParsedClause | None:
    """Parse a clause that has a marker of completion, such as "xong", "đã" or "rồi"."""
    if clause.search("not_a_deed") or clause.search("anothers_deed"):
        return None
    rest = clause.after("speaker")
    doer: Doer = "speaker" if rest or clause.match("past") or clause.match("verb") else "unsaid"
    if clause.match("another_person"):
        doer = "other"
    rest = rest or clause
    if rest.search("finishing"):
        return _ParsedClause("done", rest.without("finishing"), doer=doer)
    return _ParsedClause("past", rest, doer=doer) if rest.search("past") else None


def _parse_done_in_english(clause: Clause, role: str) -> _ParsedClause | None:
    """Parse a clause by the first of the forms above that fits it."""

    def parsed(kind: ReportKind, found: re.Match[str], doer: Doer) -> _ParsedClause | None:
        parts = found.groupdict(default="")
        verb = parts.get("verb") or parts.get("again", "")
        deed = replace(clause, text=f"{verb} {_object(found, clause)}")
        if deed.match("not_a_deed") or _NO_DEED.match(clause.text):
            return None
        if inline_pattern("en", "{done_state}").fullmatch(verb) and " " in verb:
            verb = "live" if verb.startswith(("in ", "up and")) else "done"
        return _ParsedClause(kind, replace(clause, text=_object(found, clause)), verb, doer)

    for shape in _BY_THE_SPEAKER:
        if found := inline_pattern("en", shape).match(clause.text):
            is_order = role == "user" and not found["doer"] and clause.match("past_or_order")
            return None if is_order else parsed("done", found, "speaker")
    if clause.match("anothers_deed"):
        return None
    for shape in _WITH_NO_DOER:
        if found := inline_pattern("en", shape).match(clause.text):
            return parsed("done", found, "unsaid")
    if found := inline_pattern("en", _BY_ANOTHER).match(clause.text):
        return parsed("done", found, "other")
    if found := inline_pattern("en", _IS_NOW).match(clause.text):
        return parsed("state", found, "unsaid")
    found = inline_pattern("en", _IS_THERE).match(clause.text)
    return parsed("place", found, "unsaid") if found else None
