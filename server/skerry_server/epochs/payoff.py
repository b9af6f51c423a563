"""Whether epochs beat sharing out each brood, by how long recent scoring took."""

from skerry_server.evolution.report import Report

_SLOW_BROOD_SECONDS = 0.02  # From here on, an epoch would hold up limits and checkpoints.
_JOB_SECONDS, _TRIAL_SECONDS = 0.0005, 1e-6  # What sharing a brood out costs.
_SAMPLE_SECONDS = 0.03


class Payoff:
    def __init__(self, processes: int, engaged: bool) -> None:
        self._processes, self._engaged = processes, engaged
        self._broods, self._scoring, self._sending = 0, 0.0, 0.0

    def favours_epochs(self, reports: list[Report], scoring: float, islands: int) -> bool:
        """Those broods took `scoring` seconds. Until the sample is full, nothing changes."""
        self._broods += len(reports)
        # Going back loses the epochs under way, so that needs more and clearer evidence.
        needed, weight = (4 * _SAMPLE_SECONDS, 0.5) if self._engaged else (_SAMPLE_SECONDS, 1)
        self._scoring += weight * scoring
        self._sending += sum(_JOB_SECONDS + one.evaluations * _TRIAL_SECONDS for one in reports)
        if self._scoring + self._sending < needed:
            return self._engaged
        in_epochs = self._scoring / min(self._processes, islands)
        shared_out = self._scoring / self._processes + self._sending
        quick = self._scoring < self._broods * _SLOW_BROOD_SECONDS
        self._broods, self._scoring, self._sending = 0, 0.0, 0.0
        return quick and in_epochs < shared_out
