import numpy as np
import polars as pl
import pytest
import typer
from clusters import finished

import skerry
from skerry.cli.main import app

OPTIONS = [
    (name, option.opts[0])
    for name, command in typer.main.get_command(app).commands.items()
    for option in command.params
    if option.param_type_name == "option" and not (option.multiple or option.is_flag)
]


def test_every_option_that_takes_one_value_refuses_two():
    assert ("export", "--out") in OPTIONS
    for command, flag in OPTIONS:
        with pytest.raises(typer.TyperException, match=f"{flag} is given more than once"):
            app([command, flag, "1", f"{flag}=2"], standalone_mode=False)


@pytest.mark.parametrize(
    "keys", [("seed", "seed"), ("max-links", "max_links"), ("forecast", "task.forecast")]
)
def test_a_setting_that_takes_one_value_refuses_two(tmp_path, keys):
    done = finished("run", "xor", "--set", f"{keys[0]}=9", "--set", f"{keys[1]}=8", cwd=tmp_path)
    assert done.returncode == 2
    assert f"--set {keys[1]} is given more than once" in done.stderr


def test_a_setting_that_takes_several_values_gets_them_all(tmp_path):
    rows = np.random.default_rng(0).normal(size=(60, 4))
    pl.DataFrame(rows, schema=[*"abcy"]).write_csv(tmp_path / "t.csv")
    words = "run t.csv --target y --set task.ignore=a --set task.ignore=b --out run --json --json"

    finished(*words.split(), "--generations", 1, "--workers", 0, cwd=tmp_path)

    network = skerry.load(tmp_path / "run")
    assert [*network.interface.input_columns()] == ["c"]
