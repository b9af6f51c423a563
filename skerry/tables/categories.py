"""The categories in a column of text, with stray spellings of one taken together."""

import re
import unicodedata
from collections import Counter

import numpy as np
import polars as pl

from skerry.tables.reading.cells import TEXT, spellings
from skerry_common.arrays import Indices
from skerry_common.columns.rows import Column
from skerry_common.columns.spelling import fold_category


def count_categories(cells: pl.Series) -> dict[str, int]:
    """Each category under its commonest spelling, in an order that letter case does not change."""
    by_key: dict[str, Counter[str]] = {}
    texts, places = coded(cells.drop_nulls().cast(TEXT))
    for text, count in sorted(zip(texts, np.bincount(places).tolist(), strict=True)):
        by_key.setdefault(fold_category(text), Counter())[text] = count
    counts: dict[str, int] = {}
    for key, variants in sorted(by_key.items()):
        (usual, most), *others = variants.most_common()
        # Case can mean something in short codes: the letters a and A, the genotypes Aa and AA.
        apart = {text: n for text, n in others if len(key) <= 2 and key.isalpha() and 4 * n >= most}
        if key[:1].isdigit():  # So can zeros: 007 and 7, or the versions 1.1 and 1.10.
            apart = {text: n for text, n in others if _digits(text) != _digits(usual)}
        counts |= {usual: variants.total() - sum(apart.values()), **apart}
    return counts


def _digits(text: str) -> str:
    return re.sub(r"\.0*$|\D", "", unicodedata.normalize("NFKC", text))


def coded(column: pl.Series) -> tuple[Column, Indices]:
    """Values for NumPy, and each row's place among them. Text is given once for each spelling."""
    if column.dtype != TEXT:
        return column.to_numpy(), np.arange(len(column))
    distinct, places = spellings(column)
    return np.array(distinct.to_list(), object), places


def to_array(column: pl.Series) -> Column:
    """The column for NumPy. Rows with equal text share one string."""
    return np.take(*coded(column)) if column.dtype == TEXT else column.to_numpy()
