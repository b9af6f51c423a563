"""A task's identity follows every edit that could matter, and no other."""

import hashlib
import subprocess
import sys

import pytest

from skerry.tasks.catalog import resolve_task
from skerry_worker.tasks.fingerprint import fingerprint

FILES = {
    "goal.py": """
import dataclasses, functools, math, pathlib, threading
import numba, numpy as np, skerry
import fp_near
from fp_package.deep import deeper

TABLE, NAMES, LOCK = np.arange(3000), {"north", "south", "east"}, threading.Lock()
HERE = pathlib.Path(__file__).parent

@dataclasses.dataclass
class Cart:
    mass: float = 11

    @property
    def weight(self):
        return self.mass * 12

@numba.njit
def quick(x):
    return x * 13

@functools.cache
def remembered(x=14):
    return x

def scaled(by):
    return lambda x: x * by

enclosed = scaled(15)

@skerry.task(inputs=1, outputs=1, files="data.txt")
def score(net):
    import fp_lazy  # a comment
    used = TABLE, NAMES, LOCK, HERE, Cart(), quick, remembered, enclosed, deeper, math.sin
    return [fp_near.helper() + below() + fp_lazy.VALUE for _ in used][0]

def below():
    return 16

def unused():
    return 17
""",
    "fp_near.py": "LIMIT = 21\ndef helper():\n    return LIMIT\n",
    "fp_lazy.py": "from fp_package import later\nVALUE = later.VALUE\n",
    "fp_package/__init__.py": "",
    "fp_package/deep.py": "def deeper():\n    from . import last\n",
    "fp_package/later.py": "VALUE = 22\n",
    "fp_package/last.py": "VALUE = 23\n",
    "data.txt": "24",
}


def write(folder, old="", new=""):
    assert any(old in text for text in FILES.values())
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text.replace(old, new) if old else text)
    return str(folder / "goal.py")


def identity(*arguments):
    path, modules = sys.path[:], set(sys.modules)
    try:
        return resolve_task(write(*arguments), {}).spec.identity
    finally:
        sys.path[:] = path
        for name in set(sys.modules) - modules:
            if name.startswith(("fp_", "goal")):
                del sys.modules[name]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *((str(number), "99") for number in (11, 12, 13, 14, 15, 16, 21, 22, 23, 24)),
        ("np.arange(3000)", "np.arange(3000) * (np.arange(3000) != 1500)"),
        ("south", "west"),
        ("math.sin", "math.cos"),
        ("+ below", "- below"),
        ("inputs=1", "inputs=[(0, 1)]"),
        ("inputs=1", "inputs=1, minimize=True"),
    ],
)
def test_an_edit_changes_the_identity(tmp_path, old, new):
    assert identity(tmp_path / "a") != identity(tmp_path / "b", old, new)


@pytest.mark.parametrize(("old", "new"), [("a comment", "more"), ("\n", "\n\n"), ("17", "99")])
def test_folders_comments_line_numbers_and_unused_code_do_not(tmp_path, old, new):
    assert identity(tmp_path / "a") == identity(tmp_path / "b", old, new)


def test_built_in_tasks_are_known_by_name_and_settings_for_good(tmp_path):
    (tmp_path / "trail").write_text(".#\r\n#.\r\n")
    trail = hashlib.sha256(b".# #.").hexdigest()[:32]
    for name, settings, expected in [
        ("xor", {}, "xor"),
        ("tomita:1", {}, "tomita:1"),
        ("double-pole", {"variant": "damping"}, "double-pole damping"),
        ("tracker", {"trail": str(tmp_path / "trail"), "steps": 9}, f"tracker 9 {trail}"),
    ]:
        assert resolve_task(name, settings).spec.identity == expected


def test_a_graph_of_sets_is_walked_once():
    class Town:
        def __init__(self, size):
            self.size, self.roads = size, set()

    def country(largest):
        towns = [Town(size) for size in (*range(39), largest)]
        for town in towns:
            town.roads.update(towns)
        return fingerprint(towns[0])

    assert country(50) == country(50) != country(51)


def test_another_process_finds_the_same_identity(tmp_path):
    code = "import sys, skerry.tasks.catalog as catalog\n"
    code += "print(catalog.resolve_task(sys.argv[1], {}).spec.identity)"
    other = subprocess.check_output([sys.executable, "-c", code, write(tmp_path / "a")], text=True)
    assert other.strip() == identity(tmp_path / "b")
