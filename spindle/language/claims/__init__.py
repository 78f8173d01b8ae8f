"""Whether a later note repeats, replaces or adds to an earlier one, judged by its wording."""

from spindle.language.claims.comparison import compare
from spindle.language.claims.likelihood import Rarity, rarity
from spindle.language.claims.overtaking import Cosines, asks_for_the_former, overtaking
from spindle.language.claims.verdicts import Relation, Verdict

__all__ = [
    "Cosines",
    "Rarity",
    "Relation",
    "Verdict",
    "asks_for_the_former",
    "compare",
    "overtaking",
    "rarity",
]
