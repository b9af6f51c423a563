"""Tasks that users bring: a function, an environment, or a Python file that holds one."""

import copy
import re
from functools import partial
from os import PathLike, fspath
from typing import Any

from skerry.configuring import check_names, configure
from skerry.tasks.function import Fitness
from skerry.tasks.script import load_from_script
from skerry_common.errors import UserError
from skerry_common.task import Task
from skerry_worker.tasks.calling import accepts, name_of

_SCRIPT = re.compile(r"(.+\.py)(?::(\w*))?", re.DOTALL)


def is_users_own(given: Any) -> bool:
    if isinstance(given, str | PathLike):
        return str(given).startswith("gym:") or bool(_SCRIPT.fullmatch(fspath(given)))
    return callable(given) or hasattr(given, "action_space")


def users_task(given: Any, settings: dict[str, Any]) -> Task:
    name = name_of(given)
    if isinstance(given, str | PathLike) and (script := _SCRIPT.fullmatch(fspath(given))):
        given, name = load_from_script(script[1], script[2] or ""), script[2] or script[1]
    if isinstance(given, Fitness | Task):
        check_names(settings, {}, "task.")
        return given.build() if isinstance(given, Fitness) else given.afresh()
    is_id = isinstance(given, str) and given.startswith("gym:")
    if hasattr(given, "action_space") and not isinstance(given, type):
        given, name = (
            partial(copy.deepcopy, given),
            type(getattr(given, "unwrapped", given)).__name__,
        )
    if not (is_id or accepts(given, 0) or (callable(given) and "make" in settings)):
        raise UserError(
            f"{name} is not a task. Put @skerry.task(inputs=..., outputs=...) above a function "
            "of a network, or give a function of no arguments that makes a Gymnasium environment."
        )
    from skerry.tasks.gym.environment import GymSettings, made_by, registered

    checked = configure(GymSettings, settings, "task.")
    if is_id:
        return registered(given.removeprefix("gym:"), checked)
    return made_by(given, name.replace("<lambda>", "environment"), checked)
