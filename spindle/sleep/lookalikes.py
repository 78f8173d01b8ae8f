"""For each new note, the few earlier ones that are worth comparing it with."""

from collections import defaultdict

import numpy as np
import polars as pl

_EACH_WAY = (
    8  # by meaning, and as many by rare terms, which serves the languages the embedder lacks
)
_COMMON = 100  # notes; a term that more have tells nothing, and would make the join quadratic
_BLOCK = 256  # new notes whose cosines are held at once


def lookalikes(features: pl.DataFrame, first_new: int) -> dict[str, dict[str, float]]:
    """Rows have `id`, `terms` and `vector`. Each from `first_new` on gets rows before it, with
    their cosines, nearest first."""
    ids, vectors = features["id"].to_list(), features["vector"].to_numpy()
    by_terms = _by_terms(features, first_new)
    found = {}
    for start in range(first_new, len(ids), _BLOCK):
        for row, cosines in enumerate(vectors[start : start + _BLOCK] @ vectors.T, start):
            earlier = cosines[:row]
            nearest = (
                np.argpartition(earlier, -_EACH_WAY)[-_EACH_WAY:] if row > _EACH_WAY else range(row)
            )
            others = sorted({*map(int, nearest), *by_terms[row]}, key=lambda i: (-earlier[i], i))
            found[ids[row]] = {ids[other]: float(earlier[other]) for other in others}
    return found


def _by_terms(features: pl.DataFrame, first_new: int) -> dict[int, list[int]]:
    having = pl.len().over("terms")
    terms = (
        features.select(pl.col("terms").list.unique())
        .with_row_index("row")
        .explode("terms", empty_as_null=False)
        .with_columns(rarity=(1 + len(features) / having).log())
        .filter(having <= _COMMON)
    )
    best = (
        terms.filter(pl.col("row") >= first_new)
        .join(terms.select("terms", other="row"), on="terms")
        .filter(pl.col("other") < pl.col("row"))
        .group_by("row", "other")
        .agg(pl.col("rarity").sum().round(6))
        .sort("rarity", "other", descending=True)
        .group_by("row")
        .agg(pl.col("other").head(_EACH_WAY))
    )
    return defaultdict(list, best.iter_rows())
