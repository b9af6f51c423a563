"""`net.predict` beside scikit-learn's MLP with the very same weights, on one thread.

usage: python -m benchmarks.predict
"""

import timeit
import warnings

import numpy as np
from sklearn.neural_network import MLPClassifier, MLPRegressor
from threadpoolctl import threadpool_limits

from benchmarks.layers import dense
from skerry_common.functions import Function
from skerry_common.interface import Input, Interface, Output
from skerry_common.network.network import Network

SHAPES = (8, 8, 1), (64, 32, 10), (16, 64, 64, 26), (784, 64, 10)
VALUES = 4_000_000  # In the large batch: rows times inputs, up to 100,000 rows.


def fitted_mlp(shape: tuple[int, ...], dtype: type) -> MLPClassifier | MLPRegressor:
    rows = np.random.default_rng(0).normal(size=(260, shape[0])).astype(dtype)
    kind = MLPClassifier if shape[-1] > 1 else MLPRegressor
    targets = np.arange(260) % shape[-1] if shape[-1] > 1 else rows[:, 0]
    with warnings.catch_warnings(action="ignore"):
        return kind(hidden_layer_sizes=shape[1:-1], max_iter=2, random_state=0).fit(rows, targets)


def twin(mlp: MLPClassifier | MLPRegressor, shape: tuple[int, ...]) -> Network:
    genome = dense(shape, Function.RELU, Function.IDENTITY)
    genome.neurons["bias"][shape[0] :] = np.concatenate(mlp.intercepts_)
    genome.links["weight"] = np.concatenate([weights.T.ravel() for weights in mlp.coefs_])
    labels = range(shape[-1]) if shape[-1] > 1 else [None]
    interface = Interface(
        tuple(Input(str(k + 1)) for k in range(shape[0])),
        tuple(Output("y", label=label) for label in labels),
    )
    return Network(genome, interface)


def main() -> None:
    print("| Shape | Rows | Type | skerry, ms | scikit-learn, ms | Ratio |\n" + "| --- " * 6 + "|")
    for shape in SHAPES:
        many = min(100_000, VALUES // shape[0])
        for count, dtype in (many, np.float64), (many, np.float32), (1, np.float32):
            rows = np.random.default_rng(1).normal(size=(count, shape[0])).astype(dtype)
            mlp = fitted_mlp(shape, dtype)
            models = twin(mlp, shape), mlp
            assert np.isclose(*(model.predict(rows) for model in models), atol=1e-4).mean() > 0.999
            # Turn about, so that a disturbance cannot favour either.
            times = [
                [timeit.timeit(lambda m=m, r=rows: m.predict(r), number=1) for m in models]
                for _ in range(15)
            ]
            ours, theirs = 1e3 * np.min(times, axis=0)
            name = "-".join(map(str, shape))
            case = f"{name} | {count:,} | {dtype.__name__}"
            print(f"| {case} | {ours:.3g} | {theirs:.3g} | {theirs / ours:.1f} |")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
