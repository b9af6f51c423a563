"""`file.py:name`: something defined in a user's Python file."""

import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from skerry.configuring import suggest
from skerry.tasks.function import Fitness
from skerry_common.errors import UserError
from skerry_common.task import Task
from skerry_worker.tasks.failures import one_line
from skerry_worker.tasks.sources import find_module


def load_from_script(file: str, name: str) -> object:
    """With no name, the file's only task."""
    members = vars(_run(Path(file).expanduser()))
    tasks = [key for key, value in members.items() if isinstance(value, Fitness | Task)]
    if name in members or (not name and len(tasks) == 1):
        return members[name or tasks[0]]
    choices = tasks or [key for key, value in members.items() if callable(value)]
    remedy = suggest(name, choices) if choices else "Mark a function with @skerry.task."
    raise UserError(
        f"{file} has no {name!r}. {remedy}" if name else f"Name a task, as {file}:NAME. {remedy}"
    )


def _run(path: Path) -> ModuleType:
    """As `import` would, from the file's own folder or from the top of its package."""
    if not path.is_file():
        raise UserError(f"There is no file {path}. Check the path of the task.")
    file = path.resolve()
    top, name = file.parent, file.stem.replace(".", "_")
    while (top / "__init__.py").exists() and top.name.isidentifier():
        top, name = top.parent, f"{top.name}.{name}"
    sys.path[:0] = [
        folder for folder in {str(file.parent): 0, str(top): 0} if folder not in sys.path
    ]
    holder = find_module(name)
    if name in sys.modules and not (holder and holder.origin == str(file)):
        name += "_task"  # A file such as random.py must not replace the module of that name.
    spec = spec_from_file_location(name, file)
    assert spec
    module = sys.modules[name] = module_from_spec(spec)
    arguments, sys.argv = sys.argv, [str(path)]  # Its own argparse must not see skerry's flags.
    try:
        exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))
    except UserError:
        raise
    except (Exception, SystemExit) as error:
        raise UserError(f"Loading {path} raised {one_line(error)}.") from error
    finally:
        sys.argv = arguments
    return module
