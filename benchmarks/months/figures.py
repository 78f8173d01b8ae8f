"""The figures that the benchmark prints, each beside its target."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Figure:
    """How many cases went right, or wrong, out of how many."""

    name: str
    count: int
    total: int
    misses: Sequence[str] = ()
    at_least: int | None = None  # the target, in percent
    at_most: int | None = None

    def row(self) -> list[str]:
        """Return the name, the result, the target, and whether the result meets it."""
        result = f"{self.count} of {self.total}"
        if self.total:
            result += f" ({self.count / self.total:.0%})"
        if self.at_least is not None:
            target = f"at least {self.at_least}%"
            is_met = self.total > 0 and 100 * self.count >= self.at_least * self.total
        elif self.at_most is not None:
            target = f"at most {self.at_most}%" if self.at_most else "none"
            is_met = 100 * self.count <= self.at_most * self.total
        else:
            return [self.name, result, "", ""]
        return [self.name, result, target, "yes" if is_met else "NO"]


def successes(name: str, total: int, misses: Sequence[str], at_least: int | None = None) -> Figure:
    """Return a figure that counts the cases which went right."""
    return Figure(name, total - len(misses), total, misses, at_least=at_least)


def failures(name: str, total: int, misses: Sequence[str], at_most: int = 0) -> Figure:
    """Return a figure that counts the cases which went wrong."""
    return Figure(name, len(misses), total, misses, at_most=at_most)
