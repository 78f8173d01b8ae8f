"""Match a report of finished work against a task: its verb and its object must both fit.

A report may leave out what is understood ("emailed Dana"), or add to it ("paid the fine at the
post office"). If it does both, it has put one thing in another's place, and speaks of other work.
"""

from dataclasses import dataclass, field, replace
from itertools import pairwise, takewhile
from typing import Literal, NamedTuple

from spindle.language.completion import vocabulary as vocab
from spindle.language.completion.work_phrases import NounGroup, WorkPhrase

CLOSING_THRESHOLD = 0.9  # the likelihood from which a task is closed
LIKELY = 0.6  # the words fit, but leave a little open; with two such doubts the product is low
_POSSIBLE = 0.4  # they fit other work as well, such as a step toward the task: not worth asking
_LEAST_NAMED_SHARE = 0.6  # the share of the words after "/done" that the task must have
_ENDS_ANY_WORK = vocab.FINISHING | vocab.DELIVERING | vocab.REMOVING | {""}
_TACKLED = vocab.verb_term("tackled")  # unlike "sorted it", it speaks of work that was put off
_REQUEST = vocab.verb_term("request")  # "refund requested" ends no work but the asking
_ENDS_A_RUN = frozenset(map(vocab.verb_term, ("done", "finished", "completed")))
_AGENT_ENDINGS = ("er", "or", "ist", "ian")  # plumber, tutor, dentist, electrician
_PAY = vocab.verb_term("pay")

# What a report says of its object:
#   "done": its verb was carried out, or the work is finished if it has none.
#   "past": something happened, and the verb is among its words, as in Vietnamese.
#   "state": how things are now, as in "the bucket is in the new account now".
#   "place": where a thing is, as in "the sofa is in the den", which it may always have been.
#   "called_off": the work is not wanted any more.
#   "dropped": the same, or an order to get rid of a thing, as in "drop the table".
#   "remark": nothing of itself, but another clause of the turn takes it off the list.
#   "named": it is a task that is to be closed, as after "/done".
ReportKind = Literal["done", "past", "state", "place", "called_off", "dropped", "named", "remark"]
Doer = Literal["speaker", "other", "unsaid"]


@dataclass(frozen=True)
class RestOfTurn:
    """What the clauses of a turn say, taken together."""

    topics: frozenset[str] = frozenset()  # the terms of their subjects
    dismisses: bool = False  # whether the last is like "tick that off" or "forget that one"
    leaves_work: bool = False  # whether one has "not", "still", "tomorrow" or the like


@dataclass(frozen=True)
class CompletionReport:
    """A clause that says that some work is over."""

    work: WorkPhrase
    kind: ReportKind
    verb: str = ""  # its term, even if it is one that `work` has no action for
    doer: Doer = "unsaid"
    hedged: bool = False  # whether the turn goes on with "but…", or with work done in part
    turn: RestOfTurn = field(default_factory=RestOfTurn)


class ReportMatch(NamedTuple):
    """How likely a report is to end a task, with the counts of terms that break ties."""

    likelihood: float
    missing: int = 0  # terms of the task that the report leaves out
    extra: int = 0  # terms that it adds
    shared: int = 0  # terms that both have


def match_report(task: WorkPhrase, report: CompletionReport) -> ReportMatch:
    """Return how well a report matches a task."""
    said = set(report.work.words)
    if _verb_is_in_object(task, report):
        said.add(report.verb)
    action = action_in(task, report)
    shared = (task.object_terms & said) | (report.work.object_terms & set(task.words))
    missing = task.object_terms - said
    extra = _extra_terms(task, report, action)
    if not extra:
        understood = missing & _implied_terms(task, report, action)
        shared, missing = shared | understood, missing - understood
    if shared and report.kind == "called_off":  # "scrap the hiring plan" has two words in common
        shared |= said & set(task.words) & vocab.LIGHT
    is_action_alone = report.work.object_terms == {task.action} and not report.work.vietnamese
    if report.kind == "named":
        likelihood = _name_fits(task, report, shared, extra, action)
    elif _names_the_antecedent(task, report, action):
        likelihood = LIKELY  # "it" may be the laptop, or the laptop's charger
    elif task.groups and not (shared or is_action_alone):
        likelihood = 0.0  # as for most open tasks, so it is settled first
    elif report.kind == "remark" or is_ruled_out(task, report, missing, extra):
        likelihood = 0.0
    elif is_action_alone:
        likelihood = _by_action_alone(report)
    else:
        # "Stocktake done" names the action of "do the stocktake".
        has_core = bool(task.groups) and missing.isdisjoint(task.groups[0].terms)
        is_just_done = has_core and task.action is None and report.verb in vocab.FINISHING
        names_action = bool(action) or is_just_done or _is_unwanted(task, report)
        terms = _Overlap(shared, missing, extra, names_action)
        likelihood = _verb_fits(task, report, terms) * _object_fits(task, report.work, terms)
        if report.hedged:
            likelihood *= LIKELY
    return ReportMatch(round(likelihood, 2), len(missing), len(extra), len(shared))


def could_do_task(task: WorkPhrase, report: CompletionReport) -> bool:
    """Tell whether a report's verb could be the doing of a task, whatever its object."""
    if report.kind not in ("done", "past") or _only_records(task, report):
        return False
    if action_in(task, report):
        return True
    is_deed = report.kind == "done" or report.doer == "speaker"
    return is_deed and not _has_verb(report, vocab.LOOKING)


def only_prepares(task: WorkPhrase, report: CompletionReport) -> bool:
    """Tell whether a deed only makes an aid to the task: a palette, for "paint the bedroom"."""
    is_sent = task.action in vocab.CONTACTING | (vocab.DELIVERING & vocab.FOLLOWING)
    if is_sent and report.verb not in _ENDS_ANY_WORK:  # to correct a form is not to submit it
        return not action_in(task, report)
    if not _has_verb(report, vocab.PREPARING) or not report.work.groups:
        return False
    if report.work.vietnamese or task.action in vocab.FOLLOWING:
        return not action_in(task, report)
    made = report.work.groups[0].terms
    if made[-1] in {*task.words, task.action, *vocab.RESULTS}:
        return False
    return report.verb != task.action or made[-1] in report.work.partial


def is_same_task(one: WorkPhrase, other: WorkPhrase) -> bool:
    """Tell whether two tasks are one piece of work, said twice."""
    verbs = not (one.action and other.action) or other.action in fulfilling_verbs(one)
    same = verbs and one.object_terms == other.object_terms
    return same and not _contradicts(one, other, frozenset(), frozenset())


class _Overlap(NamedTuple):
    """The object terms that a report shares with a task, leaves out and adds."""

    shared: frozenset[str]
    missing: frozenset[str]
    extra: frozenset[str]
    names_action: bool  # whether the report has the task's action, as a verb or otherwise


def _extra_terms(task: WorkPhrase, report: CompletionReport, action: str) -> frozenset[str]:
    """Return the report's terms that the task neither has nor allows for."""
    extra = report.work.object_terms - {*task.words, *action.split(), task.action} - vocab.FINISHING
    if not report.work.vietnamese:
        extra -= (
            fulfilling_verbs(task) - vocab.LOOSE
        )  # the action as a noun: "the visa application"
    elif task.action is None:
        extra -= vocab.EMPTY  # the task's own "làm"
    leaves_a_choice = task.action in vocab.FETCHING or task.words[:1] in (("a",), ("an",))
    if leaves_a_choice and not any(map(_is_number, task.words)):
        extra -= set(filter(_is_number, extra))  # how many were bought, or which room was booked
    return extra


def _names_the_antecedent(task: WorkPhrase, report: CompletionReport, action: str) -> bool:
    """Tell whether a report has the verb of "…, so I must renew it", and a thing that it names."""
    if task.groups or not action or report.kind not in ("done", "past") or report.doer == "other":
        return False
    named = report.work.object_terms - set(action.split())
    return bool(named) and named | report.work.partial | report.work.owners <= task.mentioned


def _has_verb(report: CompletionReport, verbs: frozenset[str]) -> bool:
    """Tell whether the report has one of the verbs. A Vietnamese one is among its first words."""
    opening = report.work.words[:4] if report.work.vietnamese else ()
    return not verbs.isdisjoint((report.verb, *opening, *map(" ".join, pairwise(opening))))


def _implied_terms(task: WorkPhrase, report: CompletionReport, action: str) -> frozenset[str]:
    """Return the terms that other clauses supply, as in "descaled it, the kettle is quiet now"."""
    names_work = action or report.verb == _TACKLED
    if not names_work or "up" in report.work.words:  # "washed up" lacks no object
        return frozenset()
    return report.turn.topics - {
        term for group in task.groups if group.conjoined for term in group.terms
    }


def _is_unwanted(task: WorkPhrase, report: CompletionReport) -> bool:
    """Tell whether the very thing to be bought is called off, which calls off the buying."""
    is_bought = task.action in vocab.FETCHING - vocab.CONTACTING and not task.delegated
    is_named = bool(task.groups) and report.work.object_terms == set(task.groups[0].terms)
    return report.kind == "called_off" and is_bought and is_named


def fulfilling_verbs(task: WorkPhrase) -> frozenset[str]:
    """Return the task's action, and the other verbs that report it done."""
    if task.action is None:
        return frozenset()
    return vocab.FULFILLED_BY.get(task.action, frozenset()) | {task.action}


def _verb_is_in_object(task: WorkPhrase, report: CompletionReport) -> bool:
    """Tell whether the task has the report's verb as a noun: "renewed", "passport renewal"."""
    if report.verb not in task.object_terms:
        return False
    opening = (report.verb, next(iter(report.work.words), ""))
    return task.action is None or opening in pairwise(task.words)


def _only_records(task: WorkPhrase, report: CompletionReport) -> bool:
    """Tell whether a report only puts the work on record: "opened a ticket for the export"."""
    added = set(report.work.words) - set(task.words)
    return report.verb in vocab.RECORDING and not vocab.RECORDS.isdisjoint(added)


def action_in(task: WorkPhrase, report: CompletionReport) -> str:
    """Return the report's word for the task's action, or "" if it has none."""
    if report.verb in fulfilling_verbs(task):
        return report.verb
    is_new = "new" in report.work.words and "new" not in task.words
    if is_new and report.verb in vocab.FULFILLED_BY_NEW.get(task.action or "", ()):
        return report.verb
    said = f" {' '.join(report.work.words)} "
    # In English the verb has been found, and only the task's own can come as a noun besides.
    verbs = (
        fulfilling_verbs(task) if report.work.vietnamese else fulfilling_verbs(task) & {task.action}
    )
    # Only what is named is delivered: "api lên prod rồi" is not of "viết tài liệu api".
    is_named = bool(task.groups) and task.groups[0].terms[0] in report.work.words
    if report.work.vietnamese and task.action in vocab.CREATING and is_named:
        verbs |= vocab.DELIVERING
    found = [verb for verb in verbs if f" {verb} " in said]
    # A syllable of the object is no verb: "hợp đồng" does not say "đóng".
    found = [verb for verb in found if said.count(f" {verb} ") > task.words.count(verb)]
    return max(sorted(found), key=len, default="")


def _name_fits(
    task: WorkPhrase,
    report: CompletionReport,
    shared: frozenset[str],
    extra: frozenset[str],
    action: str,
) -> float:
    """Judge the words after "/done", which need only pick the task out."""
    found = len(shared) + bool(action)
    if not found or _contradicts(task, report.work, task.object_terms - shared, frozenset()):
        return 0.0
    replaces = extra and not task.object_terms <= shared
    if found / (found + len(extra)) < _LEAST_NAMED_SHARE:
        return 0.0
    return LIKELY if replaces else 1.0


def _by_action_alone(report: CompletionReport) -> float:
    """Judge "never mind the removal", which must be of a task, and "the upgrade is done"."""
    if report.kind == "called_off":
        return 1.0
    return LIKELY if report.kind == "done" and report.verb in _ENDS_ANY_WORK else 0.0


def is_ruled_out(
    task: WorkPhrase, report: CompletionReport, missing: frozenset[str], extra: frozenset[str]
) -> bool:
    """Tell whether a report is plainly not of a task, given the terms it leaves out and adds."""
    # "The plumber cancelled on us, have to find another" ends an appointment, and not the work.
    if report.verb == "cancel" != task.action and report.turn.leaves_work:
        return True
    return _contradicts(task, report.work, missing, extra) or _is_other_work(task, report)


def _contradicts(
    task: WorkPhrase, said: WorkPhrase, missing: frozenset[str], extra: frozenset[str]
) -> bool:
    """Tell whether a report is plainly of another thing, another person's, or only a part."""
    if any(map(_is_number, missing)) and any(map(_is_number, extra)):
        return True
    for opposites in vocab.OPPOSITES:
        ours, theirs = opposites & set(task.words), opposites & set(said.words)
        if ours and theirs and ours.isdisjoint(theirs):
            return True
    # In "gave Lan her drill back", "her" is a person whom the task names.
    owners = {
        owner
        for owner in said.owners
        if owner not in vocab.POSSESSIVES
        or task.object_terms.isdisjoint(said.words[: said.words.index(owner)])
    }
    return bool((owners | said.partial) - set(task.words))


def _is_other_work(task: WorkPhrase, report: CompletionReport) -> bool:
    """Tell whether a report has the task's words, and yet tells of something else."""
    action = action_in(task, report)
    if "fix" in fulfilling_verbs(task) and report.verb in vocab.FIXED_ONLY_OF:
        return vocab.FIXED_ONLY_OF[report.verb].isdisjoint(task.words)
    if action and report.work.vietnamese and task.action in vocab.SENDING and len(task.groups) > 1:
        # "Lan gửi báo giá" is not "gửi báo giá cho Lan", and "báo giá cho Lan mình gửi" is.
        subject = " ".join(report.work.words).partition(action)[0].partition(" cho ")[0].split()
        return not set(subject).isdisjoint(task.groups[-1].terms)
    if report.verb in vocab.NOT_FULFILLED_BY.get(task.action or "", ()):
        return True
    if report.verb == "in" and "out" in task.words and task.action is None:
        return True  # "the bins are in", of "take the bins out"
    if (
        report.work.words[:1] == ("about",) and "about" not in task.words
    ):  # "talked about the plumber"
        return True
    is_toward_a_person = task.action in vocab.CONTACTING | {_PAY} and any(
        group.terms[-1].endswith(_AGENT_ENDINGS) for group in task.groups[:1]
    )
    if (
        is_toward_a_person
        and report.verb in _ENDS_A_RUN
        and not action
        and report.doer != "speaker"
    ):
        return True  # "the plumber is done" tells of his work, and not of "pay the plumber"
    if report.verb == _REQUEST and task.action != _REQUEST:
        return True
    return _only_records(task, report) or _names_only_the_means(task, report.work)


def _names_only_the_means(task: WorkPhrase, said: WorkPhrase) -> bool:
    """Tell whether a report has the task's object only as a means: "paid by credit card"."""
    means = {"by", "with", "on"} if task.action == _PAY else {"by"}
    means -= set(task.words)
    before = list(takewhile(lambda word: word not in means, said.words))
    return len(before) < len(said.words) and task.object_terms.isdisjoint(before)


def _is_number(term: str) -> bool:
    return term[0].isdigit()


def _verb_fits(task: WorkPhrase, report: CompletionReport, terms: _Overlap) -> float:
    """Return how likely it is that what the report says was done is the task's action."""
    is_made = task.action is None or task.action in vocab.MAKING
    is_exact = not (terms.missing or terms.extra)
    if report.doer == "other" and not ((is_made or task.delegated) and is_exact):
        as_own = _verb_fits(task, replace(report, doer="unsaid"), terms)
        return as_own * (LIKELY if is_made else _POSSIBLE)
    if report.kind == "called_off":
        is_other_work = report.work.action and report.verb not in {
            *fulfilling_verbs(task),
            *task.object_terms,
        }
        if is_other_work and task.action:
            return 0.0
        # "No need for milk in my tea" is of one use of the thing, and not of the task.
        return LIKELY if terms.extra and not terms.names_action else 1.0
    if report.kind == "dropped":
        if task.action in vocab.REMOVING:  # it orders the very work
            return 0.0
        return 1.0 if terms.names_action or task.action in vocab.CREATING else LIKELY
    if report.kind == "state":
        is_mended = "fix" in fulfilling_verbs(task)  # "the leak is in the kitchen now" is no mend
        return 1.0 if is_made and not is_mended and _names_the_result(task, terms) else 0.0
    if report.kind == "place":
        return 1.0 if _has_arrived(task, report, terms) else 0.0
    if report.kind == "past":
        return _past_fits(task, report, terms)
    if _verb_is_in_object(task, report):
        return 1.0
    if report.verb == action_in(task, report) != "":
        return _POSSIBLE if has_another_sense(task, report, terms.extra) else 1.0
    if report.verb in vocab.PARTICLES and report.verb in task.words:  # "the display is up"
        return 1.0
    return _deed_fits(task, report.verb, terms, is_made=is_made)


def has_another_sense(task: WorkPhrase, report: CompletionReport, extra: frozenset[str]) -> bool:
    """Tell whether a verb of many senses is used in another: "got the milk out of the fridge"."""
    if report.verb not in vocab.LOOSE or report.verb == task.action:
        return False
    added = set(report.work.words) - set(task.words)
    is_placed = extra and not vocab.PLACING.isdisjoint(added)
    is_indirect = report.work.words[:1] == ("to",)  # "got to the hotel"
    return bool(is_placed or is_indirect) or not (vocab.PARTICLES - {"up", "in"}).isdisjoint(added)


def _past_fits(task: WorkPhrase, report: CompletionReport, terms: _Overlap) -> float:
    """Judge a Vietnamese clause, in which only its place tells a verb from a noun."""
    if action := action_in(task, report):
        before = f" {' '.join(report.work.words)} ".partition(f" {action} ")[0].split()
        # "Hết hạn đăng kiểm rồi" says that the inspection is due, and not that it is done.
        is_noun = bool(before) and before[-1] in terms.extra - vocab.WORKERS
        # "Quán đối diện mới lập…": new words before the verb name somebody else as its subject.
        has_other_subject = len((terms.extra - vocab.WORKERS).intersection(before)) > 1
        return _POSSIBLE if is_noun or has_other_subject else 1.0
    is_done = not vocab.EMPTY.isdisjoint(set(report.work.words) - set(task.words))
    return 1.0 if (task.action is None and is_done) or _has_arrived(task, report, terms) else 0.0


def _has_arrived(task: WorkPhrase, report: CompletionReport, terms: _Overlap) -> bool:
    """Tell whether a report puts a thing just where the task was to move it."""
    goals = vocab.TOWARD.intersection(task.words)
    if report.work.vietnamese:
        goals &= set(report.work.words)
    is_moved = task.action in vocab.MOVING and "from" not in task.words
    return is_moved and bool(goals) and not (terms.missing or terms.extra)


def _names_the_result(task: WorkPhrase, terms: _Overlap) -> bool:
    """Tell whether a report has the object and the goal of a task: "move the CI to Buildkite"."""
    has_goal = len(task.groups) > 1 or task.action == "make"  # "make the menu responsive"
    if terms.extra or not has_goal or task.action in vocab.REMOVING:
        return False
    # "The download page" will do for "the firmware download page", but "the page" will not.
    modifiers = {term for group in task.groups[1:] for term in group.terms[:-2]} - task.names
    may_lack = modifiers if task.action in vocab.CREATING and not task.vietnamese else set()
    return terms.missing <= may_lack


def _deed_fits(task: WorkPhrase, verb: str, terms: _Overlap, *, is_made: bool) -> float:
    """Judge a verb that is not the task's own. `is_made`: the task makes or changes a thing."""
    if verb in _ENDS_ANY_WORK and terms.names_action:  # "shipped the upgrade", or "dropped" it
        return 1.0
    if verb == "close" and not is_made:  # a bug is closed when it is fixed, and a bank at five
        return _POSSIBLE
    if verb in vocab.PERFORMING and terms.names_action:
        return 1.0
    if not verb or verb in vocab.FINISHING:
        is_used_up = task.action in vocab.FETCHING and verb in ("", "finish")
        # "The build finished" is of one run, and not of "speed up the build".
        is_changed = task.action not in {None, *vocab.CREATING}
        has_run = is_changed and verb in _ENDS_A_RUN and task.object_terms & vocab.PROCESSES
        return _POSSIBLE if is_used_up or has_run or task.action in vocab.FOLLOWING else 1.0
    if verb in vocab.DELIVERING:
        if task.action is None or task.action in vocab.CREATING:
            return 1.0
        return (1.0 if _names_the_result(task, terms) else _POSSIBLE) if is_made else 0.0
    if task.action is None:
        if verb not in vocab.MAKING | vocab.EMPTY | {"get"}:
            return _POSSIBLE
        # With no verb to compare, only the whole object shows that this is the same work.
        lacks_a_group = any(terms.missing.issuperset(group.terms) for group in task.groups)
        return LIKELY if lacks_a_group else 1.0
    if verb in vocab.MAKING and is_made:
        is_opposite = (verb in vocab.REMOVING) != (task.action in vocab.REMOVING)
        return 0.0 if is_opposite else LIKELY
    return 0.0 if verb in vocab.KNOWN_VERBS else _POSSIBLE


def _object_fits(task: WorkPhrase, said: WorkPhrase, terms: _Overlap) -> float:
    """Return how likely it is that the report's object is the task's."""
    if not task.groups:
        if terms.extra or not terms.names_action:
            return 0.0
        return _POSSIBLE if task.words else 1.0  # "fix this", and "TODO: vacuum"
    core = task.groups[0].terms
    if terms.missing.issuperset(core):
        if len(terms.shared) < 2 or terms.extra:
            return 0.0
        # "The Berlin trip is sorted" may be of "email Dana about the Berlin trip", and "the Berlin
        # trip email is done" surely is.
        return 1.0 if task.action in said.words[-1:] else _POSSIBLE
    if terms.missing and terms.extra and not _only_adds(task, said, terms):
        return 0.0 if _swaps_a_term(said, terms) or len(terms.shared) < 2 else _POSSIBLE
    return _covers_task(task, terms) * _has_same_object(said, terms)


def _covers_task(task: WorkPhrase, terms: _Overlap) -> float:
    """Judge whether enough of the task is named."""
    if not terms.missing:
        return 1.0
    if any(group.conjoined and terms.missing.issuperset(group.terms) for group in task.groups):
        return _POSSIBLE  # "bought milk", of "buy milk and eggs"
    core = task.groups[0].terms
    head = core[0] if task.vietnamese else core[-1]
    has_most = len(terms.shared) > 1 and len(terms.shared) >= len(terms.missing)
    if head not in terms.missing:
        return 1.0 if terms.names_action or len(terms.shared) > 1 else LIKELY
    # Without the head, "the board meeting is done" is not of "the board meeting slides".
    names_whom = task.action in vocab.CONTACTING and not terms.shared.isdisjoint(task.names)
    if not terms.names_action:
        return _POSSIBLE
    is_understood = head in vocab.CLASSIFYING and not terms.extra
    return 1.0 if has_most or names_whom or is_understood else LIKELY


def _has_same_object(said: WorkPhrase, terms: _Overlap) -> float:
    """Judge whether the report's own object is the task's, and not "the guide's outline"."""
    groups = [group for group in said.groups if _is_compared(group, terms)]
    if not groups:
        return 1.0
    core = [term for term in groups[0].terms if term in terms.shared | terms.extra]
    if terms.shared.isdisjoint(core):
        return 0.0
    head = core[0] if said.vietnamese else core[-1]
    added = terms.extra.intersection(core)
    if head in added and said.vietnamese and not terms.names_action:  # it is another verb
        return _POSSIBLE
    if head in added or any(map(_is_number, added)) or (added and len(terms.shared) == 1):
        return LIKELY
    return 1.0


def _is_compared(group: NounGroup, terms: _Overlap) -> bool:
    """Tell whether a group has a term that is shared with the task or added to it."""
    return not (terms.shared | terms.extra).isdisjoint(group.terms)


def _swaps_a_term(said: WorkPhrase, terms: _Overlap) -> bool:
    """Tell whether a new word stands beside the task's own, as "dev" does in "the dev cluster"."""
    return any(
        not terms.extra.isdisjoint(group.terms) and not terms.shared.isdisjoint(group.terms)
        for group in said.groups
    ) or terms.extra.issuperset(said.groups[0].terms)


def _only_adds(task: WorkPhrase, said: WorkPhrase, terms: _Overlap) -> bool:
    """Tell whether a report names each group of the task, and adds only separate groups."""
    touches_all = not any(terms.missing.issuperset(group.terms) for group in task.groups)
    has_most = len(terms.shared) >= 2 * len(terms.missing)
    return (
        touches_all
        and has_most
        and terms.missing.isdisjoint(task.names)
        and not _swaps_a_term(said, terms)
    )
