"""AutoETS and AutoTheta from statsforecast, fitted to each series alone and told its season."""

import warnings

from benchmarks.cache import Result, cached
from benchmarks.suites.competitions import cases


def result(group: str, part: str) -> Result:
    """For each peer, each series' MASE, and the share of outcomes within its 80% interval."""

    def run() -> Result:
        from statsforecast.models import AutoETS, AutoTheta

        found: Result = {}
        for model in AutoETS, AutoTheta:
            own = found[model.__name__] = {"mase": [], "covered": []}
            for case in cases(group, part):
                with warnings.catch_warnings(action="ignore"):
                    made = model(case.season).forecast(case.past, len(case.future), level=[80])
                own["mase"].append(case.mase(made["mean"]))
                own["covered"].append(case.covered(made["lo-80"], made["hi-80"]))
        return found

    return cached("competitions", f"{group}-{part}", 0, 0, run)
