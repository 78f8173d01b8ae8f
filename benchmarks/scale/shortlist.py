"""What scoring only a shortlist costs in quality: python -m benchmarks.scale.shortlist FOLDER

The first corpus of each set goes into one scope, among synthetic passages. Its questions are asked
as usual, and again with every memory scored in full.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import fmean
from unittest import mock

from benchmarks.corpora import find_corpora, recall_table
from benchmarks.quality import shares_found
from benchmarks.scale.synthetic import Library
from spindle import Memory
from spindle.recall import shortlist
from spindle.store.scope import Scope


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--at-ten", default="", help="sets scored at k = 10, not 5: a,b")
    parser.add_argument("--synthetic", type=int, default=200_000, help="passages")
    parser.add_argument("--store", type=Path, help="a folder to keep it in, for another run")
    arguments = parser.parse_args()
    every = find_corpora(arguments.folder, [], arguments.at_ten.split(","))
    corpora = list({corpus.set: corpus for corpus in reversed(every)}.values())[::-1]
    with tempfile.TemporaryDirectory() as scratch:
        memory = Memory(arguments.store or scratch)
        if (scope := Scope.at(memory.store, memory.scope)).head() is None:
            Library().fill(scope, arguments.synthetic, memory.settings)
        memory.ingest(*(corpus.records for corpus in corpora))
        size, figures = memory.stats().memories, {}
        for row, large in (("shortlist", shortlist.LARGE), ("all in full", size)):
            with mock.patch.object(shortlist, "LARGE", large):
                figures[row] = {c.set: fmean(shares_found(memory, c.queries, c.k)) for c in corpora}
    print(f"{size:,} memories\n\n{recall_table(corpora, figures)}")


if __name__ == "__main__":
    main()
