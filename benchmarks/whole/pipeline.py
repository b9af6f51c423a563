"""The peer for `rows.py`: pandas and scikit-learn's MLP, from file to file.

usage: python pipeline.py fit | predict TABLE MODEL
"""

import pickle
import sys
from pathlib import Path

import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

MOST_ROWS_SEEN = 1_000_000  # In all epochs, which then take at least as long as skerry's search.


def with_days(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.drop(columns="kind").assign(day=frame["day"].astype("int64"))


def fit(frame: pd.DataFrame, model: Path) -> None:
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    epochs = min(200, MOST_ROWS_SEEN // len(frame))
    mlp = make_pipeline(columns, MLPClassifier(max_iter=epochs, random_state=1))
    parts = train_test_split(with_days(frame), frame["kind"], test_size=0.15, random_state=1)
    rows, test_rows, kinds, test_kinds = parts
    model.write_bytes(pickle.dumps(mlp.fit(rows, kinds)))
    print(mlp.score(test_rows, test_kinds))


def predict(frame: pd.DataFrame, model: Path) -> None:
    kinds = pickle.loads(model.read_bytes()).predict(with_days(frame))
    pd.DataFrame({"kind": kinds}).to_csv(sys.stdout, index=False)


if __name__ == "__main__":
    job, table, model = sys.argv[1:]
    {"fit": fit, "predict": predict}[job](pd.read_csv(table, parse_dates=["day"]), Path(model))
