"""Who scores a run's trials."""

from skerry.running.options import Options
from skerry_common.task import Task
from skerry_server.crews.crew import Crew
from skerry_server.crews.inline import InlineCrew


def hire(task: Task, options: Options) -> Crew:
    return InlineCrew(task)
