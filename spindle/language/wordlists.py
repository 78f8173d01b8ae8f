"""The word lists in data/: words apart by white space, comments after `#`."""

from importlib.resources import files


def wordlist(name: str) -> frozenset[str]:
    lines = (files("spindle.language") / "data" / f"{name}.txt").read_text("utf-8").splitlines()
    return frozenset(word for line in lines for word in line.partition("#")[0].split())
