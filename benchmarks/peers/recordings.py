"""aeon's MiniRocket with its defaults. Short recordings are padded with zeros, as it needs."""

import numpy as np

from benchmarks.cache import Result, cached
from benchmarks.suites.recordings import divided

_TAPS = 9


def result(name: str, seed: int) -> Result:
    """Its test accuracy, and its multiplications for a recording of the mean length.

    Those are one for each tap, channel and step of each convolution, which its features share,
    and one for each weight of the read-out.
    """

    def run() -> Result:
        from aeon.transformations.collection.convolution_based import MiniRocket
        from sklearn.linear_model import RidgeClassifierCV
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        (train, labels), (test, truth) = divided(name)
        length = max(_TAPS, *map(len, train + test))

        def padded(recordings: list[np.ndarray]) -> np.ndarray:
            return np.array([np.pad(r, ((0, length - len(r)), (0, 0))).T for r in recordings])

        # The steps of MiniRocketClassifier, whose own pipeline fails under scikit-learn 1.9.
        bank = MiniRocket(random_state=seed)
        ridge = RidgeClassifierCV(alphas=np.logspace(-3, 3, 10))
        model = make_pipeline(StandardScaler(with_mean=False), ridge)
        model.fit(bank.fit_transform(padded(train)), labels)
        channels, _, dilations, *_ = bank.parameters
        convolutions = channels.sum() if train[0].shape[1] > 1 else 84 * len(dilations)
        steps = np.mean([*map(len, test)])
        return {
            "accuracy": float(np.mean(model.predict(bank.transform(padded(test))) == truth)),
            "multiplications": float(_TAPS * convolutions * steps + ridge.coef_.size),
        }

    return cached("minirocket", name, 0, seed, run)
