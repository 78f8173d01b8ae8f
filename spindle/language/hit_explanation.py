"""Describe in words how the graph led to a hit."""

from spindle.language.normalise import one_line
from spindle.results import Step

# Each relation as a verb: along the edge, and back along it. None stands for the bare name.
_VERBS = {
    "about": ("is about", "is the subject of"),
    "mentions": ("mentions", "is mentioned in"),
    "next": ("is followed by", "follows"),
    "summary_of": ("summarises", "is summarised in"),
    "supersedes": (None, "is superseded by"),
    "replaces": (None, "is replaced by"),
    "repeals": (None, "is repealed by"),
    "amends": (None, "is amended by"),
    "part_of": ("is part of", "includes"),
    "leads_to": ("leads to", None),
    "closes": (None, "was closed by"),
    "may_update": ("may update", "may be updated by"),
    "may_repeat": ("may be the same as", "may be the same as"),
    "may_close": ("may have finished", "may be finished by"),
    "distinct_from": ("is distinct from", "is distinct from"),
    "similar": ("is similar to", "is similar to"),
    "related_to": ("is related to", "is related to"),
}


def describe_path(path: tuple[Step, ...], start: str | None = None) -> str:
    """Return a clause such as: “Night crossing” mentions “Kingfisher”, which is the subject of this

    `start` is written in place of the first step's label.
    """
    words = []
    for position, step in enumerate(path):
        if step.relation:
            words.append(f"{', which' if position > 1 else ''} {describe_step(step)}")
        label = (start if position == 0 else None) or f"“{one_line(step.label, 48)}”"
        words.append(" this" if position == len(path) - 1 else f" {label}")
    return "".join(words).strip()


def describe_step(step: Step) -> str:
    """Return the verb for a step's relation, in the direction in which it was walked."""
    relation = step.relation or ""
    forward, backward = _VERBS.get(relation, (None, None))
    return (backward or f"←{relation}") if step.backward else (forward or relation)
