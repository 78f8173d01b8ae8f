"""How often `related` finds a page's partner, and how often it speaks where it should not:
python -m benchmarks.related LINKED OTHER

LINKED is a corpus whose questions each have two gold records, as HotpotQA's do. One of the two is
the page, and the other should be among the advice. The same pages should get none from OTHER.
"""

import tempfile
from pathlib import Path
from statistics import fmean

import typer

from benchmarks.corpora import find_corpora, markdown_table
from spindle import Settings


def main(linked: Path, other: Path) -> None:
    corpus, foreign = (find_corpora(folder, [], [])[0] for folder in (linked, other))
    records = {record.ref: record for record in corpus.read()}
    pairs = [sorted(query.gold) for query in corpus.queries if len(query.gold) == 2]
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        own = corpus.ingested(Path(first), Settings())
        unrelated = foreign.ingested(Path(second), Settings())
        pages = [(records[ref].text, records[ref].title) for ref, _ in pairs]
        found = [
            partner in [hit.ref for hit in own.related(*page)]
            for page, (_, partner) in zip(pages, pairs, strict=True)
        ]
        silent = [not unrelated.related(*page) for page in pages]
    row = [f"{len(pairs)}", f"{fmean(found):.0%}", f"{fmean(silent):.0%}"]
    print(markdown_table(["Pages", "Partner among five", "No advice from the other"], [row]))


if __name__ == "__main__":
    typer.run(main)
