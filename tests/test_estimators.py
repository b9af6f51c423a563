import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_moons
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import skerry

BRIEFLY = {"generations": 1, "random_state": 0}


@parametrize_with_checks([skerry.Classifier(**BRIEFLY), skerry.Regressor(**BRIEFLY)])
@pytest.mark.long
def test_the_estimators_follow_the_conventions_of_scikit_learn(estimator, check):
    check(estimator)


def test_a_pipeline_separates_two_moons_in_cross_validation():
    rows, moons = make_moons(300, noise=0.1, random_state=0)
    pipeline = make_pipeline(StandardScaler(), skerry.Classifier(**BRIEFLY))
    assert cross_val_score(pipeline, rows, moons, cv=2).min() > 0.95  # A line gets 0.88.


def test_a_frame_may_hold_text_and_gaps_and_the_network_keeps_the_labels():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"soil": rng.choice(["clay", "sand"], 200), "rain": rng.normal(size=200)})
    frame.loc[::10, "rain"] = None
    crops = np.where(frame["soil"] == "clay", "NA", "rye")
    model = pickle.loads(pickle.dumps(skerry.Classifier(**BRIEFLY).fit(frame, crops)))

    assert model.predict(frame).tolist() == crops.tolist()
    assert model.network_.predict({"rain": 0, "soil": "sand"}).tolist() == ["rye"]
