"""Whether a later note repeats, replaces or adds to an earlier one, judged by rules of language."""

from spindle.language.claims.comparison import compare
from spindle.language.claims.overtaking import overtakes
from spindle.language.claims.verdicts import Relation, Verdict

__all__ = ["Relation", "Verdict", "compare", "overtakes"]
