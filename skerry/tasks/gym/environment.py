"""From an environment's id, or a function that makes one, to a task."""

import inspect
import json
import logging
import os
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from msgspec import Meta, Struct, structs

from skerry.tasks.aims import BATCH, aims_of, measuring, refuse_clashes
from skerry.tasks.ends import checked_best
from skerry_common.errors import UserError
from skerry_common.interface import Interface
from skerry_common.task import TaskSpec
from skerry_worker.tasks.code import UserCode
from skerry_worker.tasks.environment import EnvironmentTask, Specified, make_environment
from skerry_worker.tasks.failures import one_line
from skerry_worker.tasks.fingerprint import fingerprint
from skerry_worker.tasks.seeding import Seeder
from skerry_worker.together.environment import VectorTask

try:
    import gymnasium
    from gymnasium.envs.registration import load_env_creator
except ModuleNotFoundError:
    raise UserError("This task needs Gymnasium. Run: pip install gymnasium") from None

from skerry.tasks.gym.goals import reward_threshold, rewards_speed, time_limit
from skerry.tasks.gym.scaling import forgets, probe, scaled_inputs
from skerry.tasks.gym.spaces import action_outputs, observation_leaves

DEFAULT_STEPS = 1_000  # For an environment that states no time limit.
_PATIENCE_STEPS = 3e6
_OLD_API = (
    "Gymnasium's environments derive from gymnasium.Env, return (observation, info) from "
    "reset(seed=...), and five values from step, where the old Gym's returned four. Update it, "
    "or wrap it with shimmy.GymV21CompatibilityV0."
)

log = logging.getLogger("skerry")


class GymSettings(Struct, frozen=True, forbid_unknown_fields=True):
    steps: Annotated[int, Meta(ge=1)] | None = None
    best: float | None = None
    memory: bool = True
    files: list[str] | str = []
    make: dict[str, Any] = {}  # Keywords for the environment.
    together: bool = False  # Whether to use its vector environment.
    # Of the keys in the info of an episode's last step.
    measures: list[str] | str = []
    objectives: dict[str, str] | None = None
    behaviour: dict[str, Any] | None = None


def registered(name: str, settings: GymSettings) -> EnvironmentTask:
    """The environment of this id. Its whole specification travels, so workers need no registry."""
    if ":" in name and os.getcwd() not in sys.path:  # As `python -m` would find the module.
        sys.path.append(os.getcwd())
    try:
        with Seeder().seeded():
            first = gymnasium.make(name, **_keywords(settings))
    except gymnasium.error.DependencyNotInstalled as error:
        raise UserError(f"{name} needs another package: {_sentence(error)}") from None
    except gymnasium.error.Error as error:
        raise UserError(
            f"Gymnasium cannot make {name!r:.80}: {_sentence(error)} "
            "gymnasium.pprint_registry() lists the ids."
        ) from None
    except Exception as error:
        raise UserError(f"Making the environment {name} raised {one_line(error)}.") from error
    spec = first.spec
    first.close()
    assert spec
    maker: Any = spec.entry_point
    maker = load_env_creator(maker) if isinstance(maker, str) else maker
    spec = replace(spec, entry_point=maker, disable_env_checker=True, order_enforce=False)
    make = partial(Specified(spec), max_episode_steps=settings.steps)
    user_code = UserCode(make, maker, files=settings.files)
    if not getattr(maker, "__module__", "").startswith("gymnasium."):
        return _task(user_code, spec.id, settings)
    # Gymnasium versions its own by their ids, so a run outlives upgrades of either package.
    return _task(user_code, spec.id, settings, fingerprint(spec.id, spec.kwargs))


def made_by(factory: Callable[..., Any], name: str, settings: GymSettings) -> EnvironmentTask:
    make = partial(factory, **_keywords(settings))
    return _task(UserCode(make, files=settings.files), name, settings)


def _task(user_code: UserCode, name: str, settings: GymSettings, code: str = "") -> EnvironmentTask:
    """`code` identifies the environment, in place of a fingerprint of its source."""
    environment = make_environment(user_code, name)
    if not isinstance(environment, gymnasium.Env):
        if hasattr(environment, "action_space") and not hasattr(environment, "num_envs"):
            raise UserError(f"{name} is not a gymnasium.Env. {_OLD_API}")
        raise UserError(
            f"{name} returned {type(environment).__name__}, not a single gymnasium.Env. "
            "Give a function that makes one, or a function of a network under @skerry.task."
        )
    leaves = observation_leaves(getattr(environment, "observation_space", None), name)
    action, outputs = action_outputs(getattr(environment, "action_space", None), name)
    observation = tuple(leaf for leaf, _ in leaves)
    with user_code.seeder.seeded():
        try:
            if _is_old(environment):
                raise UserError(f"{name} has the API of the old Gym. {_OLD_API}")
            probed = probe(environment, observation)
            with closing(make_environment(user_code, name)) as unused:
                reusable = forgets(environment, unused, observation)
            inputs = scaled_inputs(leaves, probed.seen)
            if probed.seen.shape[1] != len(inputs):
                raise ValueError("an observation does not fit observation_space")
        except UserError:
            raise
        except Exception as error:
            raise UserError(
                f"Trying {name} with random actions raised {one_line(error)}. "
                "gymnasium.utils.env_checker.check_env can say more."
            ) from error
    stated, best = time_limit(environment), reward_threshold(environment, settings.steps)
    endless = settings.best is None and rewards_speed(environment)
    environment.close()
    user_code.note_own_changes()
    steps = settings.steps or stated or DEFAULT_STEPS
    if not (settings.steps or stated):
        log.warning(
            f"{name} states no time limit, so episodes end after {steps:,} steps (task.steps)."
        )
    if settings.best is not None:
        best = checked_best(settings.best)
    interface = Interface(inputs, outputs, observation=observation, action=action)
    spec = TaskSpec(
        name=name,
        kind="gymnasium",
        identity=fingerprint(
            code or user_code.identity, interface.scaling(), steps, best, settings.memory
        ),
        interface=interface,
        memory=settings.memory,
        code="foreign" if code else "impure",
        best=None if best is None or endless else float(best),
        noisy=True if probed.starts_differ else None,
        patience=_PATIENCE_STEPS,
        unit="reward",
        horizon=steps,
        rewards=True,
        choices=action.options,
    )
    spec, measured = _with_aims(spec, settings)
    if settings.together:
        _check_vector(user_code, spec, measured)
        spec = structs.replace(spec, batch=BATCH, rewards=False)
    if measured or spec.batch:
        aims = repr((measured, spec.objectives, spec.behaviour, spec.batch))
        spec = structs.replace(spec, identity=fingerprint(spec.identity, aims))
    return (VectorTask if spec.batch else EnvironmentTask)(spec, user_code, reusable, measured)


def _with_aims(spec: TaskSpec, settings: GymSettings) -> tuple[TaskSpec, tuple[str, ...]]:
    refuse_clashes(objectives=settings.objectives, behaviour=settings.behaviour, best=settings.best)
    spec = structs.replace(spec, **aims_of(settings.objectives, settings.behaviour))
    if spec.aimed and settings.best is None:  # A reward threshold would end the run half done.
        spec = structs.replace(spec, best=None)
    return measuring(spec, settings.measures)


def _check_vector(user_code: UserCode, spec: TaskSpec, measured: tuple[str, ...]) -> None:
    maker, (seen, *more), action = (
        user_code.open()[0].func,
        spec.interface.observation,
        spec.interface.action,
    )
    plain = seen.kind == "box" and not more and action and len(action.options) <= 1
    if not (isinstance(maker, Specified) and maker.spec.vector_entry_point and plain):
        raise UserError(
            f"{spec.name} has no vector environment that skerry can use: one that is registered "
            "with its id, and has a Box to observe. Leave out task.together."
        )
    if measured:
        raise UserError("A vector environment's info is not measured. Leave out task.together.")


def _is_old(environment: Any) -> bool:
    inner = environment.unwrapped
    try:
        inspect.signature(inner.reset).bind(seed=0)
    except TypeError:
        return True
    start = inner.reset(seed=0)
    has_info = isinstance(start, tuple) and len(start) == 2 and isinstance(start[1], dict)
    return not has_info or len(inner.step(inner.action_space.sample())) == 4


def _keywords(settings: GymSettings) -> dict[str, Any]:
    """`--set` gives text, so `true` and `0.5` are read as JSON."""
    keywords = dict(settings.make)
    for name, value in settings.make.items():
        with suppress(TypeError, ValueError):
            keywords[name] = json.loads(value.lower() if value in ("True", "False") else value)
    return keywords


def _sentence(error: Exception) -> str:
    text = " ".join(str(error).split())
    return text if text.endswith((".", "?")) else f"{text}."
