"""The categories in a column of text, with stray spellings of one taken together."""

from collections import Counter

import numpy as np
import polars as pl

from skerry_common.columns.rows import Column
from skerry_common.columns.spelling import fold_category


def count_categories(cells: pl.Series) -> dict[str, int]:
    """Each category under its commonest spelling, in an order that letter case does not change."""
    spellings: dict[str, Counter[str]] = {}
    for text, count in sorted(cells.drop_nulls().rename("").value_counts().iter_rows()):
        spellings.setdefault(fold_category(text), Counter())[text] = count
    counts: dict[str, int] = {}
    for key, variants in sorted(spellings.items()):
        (usual, most), *others = variants.most_common()
        # Case can mean something in short codes: the letters a and A, the genotypes Aa and AA.
        apart = {text: n for text, n in others if len(key) <= 2 and key.isalpha() and 4 * n >= most}
        counts |= {usual: variants.total() - sum(apart.values()), **apart}
    return counts


def to_array(column: pl.Series) -> Column:
    """The column for NumPy. Rows with equal text share one string, which spares time and memory."""
    if column.dtype != pl.String:
        return column.to_numpy()
    distinct = column.drop_nulls().unique()
    codes = column.cast(pl.Enum(distinct)).to_physical().cast(pl.Int64).fill_null(-1)
    return np.array([*distinct.to_list(), None], object).take(codes.to_numpy())
