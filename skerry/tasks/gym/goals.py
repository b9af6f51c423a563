"""An environment's time limit, and whether its registered reward threshold still holds."""

import re
from collections.abc import Iterator
from typing import Any

import gymnasium
from gymnasium import wrappers

# Wrappers with a `step` of their own that leave rewards and endings as they are.
_NEUTRAL = (
    gymnasium.ObservationWrapper,
    gymnasium.ActionWrapper,
    wrappers.TimeLimit,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.FrameStackObservation,
)
_OF_REWARDS = re.compile("reward|cost|weight|penalty|bonus")


def time_limit(environment: Any) -> int | None:
    limits = [
        w._max_episode_steps for w in _wrappers(environment) if isinstance(w, wrappers.TimeLimit)
    ]
    return min(limits, default=None)


def reward_threshold(environment: Any, steps: int | None) -> float | None:
    """None where the time limit or the rewards are not those that it was set for."""
    spec = environment.unwrapped.spec
    if not spec:
        return None
    registered = gymnasium.registry.get(spec.id, spec)
    limits = {limit for limit in (steps, time_limit(environment)) if limit}
    keywords = [name for name in spec.kwargs if _OF_REWARDS.search(name)]
    own = {each.name for each in registered.additional_wrappers}
    holds = (
        limits == {registered.max_episode_steps} - {None}
        and all(repr(spec.kwargs[name]) == repr(registered.kwargs.get(name)) for name in keywords)
        and all(_is_neutral(each) or type(each).__name__ in own for each in _wrappers(environment))
    )
    return registered.reward_threshold if holds else None


def rewards_speed(environment: Any) -> bool:
    """Faster is always better, so no score solves it, whatever threshold was once registered."""
    return hasattr(environment.unwrapped, "_forward_reward_weight")


def _is_neutral(wrapper: Any) -> bool:
    return isinstance(wrapper, _NEUTRAL) or type(wrapper).step is gymnasium.Wrapper.step


def _wrappers(environment: Any) -> Iterator[Any]:
    while isinstance(environment, gymnasium.Wrapper):
        yield environment
        environment = environment.env
