"""`skerry play`: one episode of an environment, in a window or as a GIF."""

import io
import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from typing import Any

from skerry.picking import Picked
from skerry.scoring import as_the_network_scales, task_for
from skerry.tasks.catalog import is_table, resolve_task
from skerry.wording import number
from skerry_common.errors import UserError
from skerry_common.folders import write_whole
from skerry_common.network.network import Network
from skerry_worker.tasks.environment import EnvironmentTask, episode_seed
from skerry_worker.tasks.failures import one_line

MOST_FRAMES = 1000  # A longer episode shows every second frame, or every fourth.
_GIF_RATE = 25  # Frames a second. Browsers slow down a GIF that asks for many more.
_ONLY = "skerry play shows Gymnasium environments. Use skerry score for any other task."


def play_episode(
    picked: Picked, given: str | None, settings: dict[str, Any], out: Path | None, seed: int | None
) -> str:
    """Returns a line on how it went."""
    network, seed = picked.network, secrets.randbelow(10**6) if seed is None else seed
    _check_outlet(out)
    given, settings = task_for(picked, given, settings)
    task = None if is_table(given, settings) else resolve_task(given, settings)
    if not isinstance(task, EnvironmentTask):
        raise UserError(f"{given} has nothing to draw. {_ONLY}")
    as_the_network_scales(task, network)
    network, rewards = Network(network.genome, task.spec.interface), []
    frames: list[Any] = []
    mode = "rgb_array" if out else "human"
    try:
        with closing(task.drawing(mode)) as environment, suppress(KeyboardInterrupt):
            rate = environment.metadata.get("render_fps") or 30
            stride = max(round(rate / _GIF_RATE), 1)
            for step, reward in enumerate(_steps(environment, network, seed, task.spec.horizon)):
                rewards.append(reward)
                if out and step % stride == 0:
                    frames.append(_frame(environment))
                    if len(frames) > MOST_FRAMES:
                        frames, stride = frames[::2], 2 * stride
    except UserError:
        raise
    except Exception as error:
        raise UserError(f"Showing {task.spec.name} raised {one_line(error)}.") from error
    if out and frames:
        _write(out, frames, 1000 * stride / rate)
    line = f"Reward {number(sum(rewards))} in {max(len(rewards) - 1, 0):,} steps (seed {seed})."
    return f"{line} Wrote {out}." if out else line


def _check_outlet(out: Path | None) -> None:
    screens = "DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"
    headless = sys.platform == "linux" and not any(map(os.environ.get, screens))
    if out is None:
        if headless:
            raise UserError("There is no display for a window. Add --out FILE.gif.")
    elif out.suffix.lower() != ".gif" or out.is_dir() or not out.absolute().parent.is_dir():
        raise UserError(
            f"Cannot write {out}. Give --out a name that ends in .gif, in a folder that exists."
        )
    else:
        os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
        os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
        if headless:
            os.environ.setdefault("MUJOCO_GL", "egl")


def _steps(environment: Any, network: Network, seed: int, horizon: int | None) -> Iterator[float]:
    """0 at the start, and then each reward."""
    observation, _ = environment.reset(seed=episode_seed(seed))
    yield 0.0
    for step in count(1):
        observation, reward, terminated, truncated, _ = environment.step(network.act(observation))
        yield float(reward)
        if terminated or truncated or step == horizon:
            return


def _frame(environment: Any) -> Any:
    try:
        from PIL import Image
    except ModuleNotFoundError:
        raise UserError("Writing a GIF needs Pillow. Run: pip install pillow") from None
    return Image.fromarray(environment.render()).quantize(method=Image.Quantize.FASTOCTREE)


def _write(out: Path, frames: list[Any], milliseconds: float) -> None:
    first, *rest = frames
    duration, content = round(milliseconds), io.BytesIO()
    first.save(content, "GIF", save_all=True, append_images=rest, duration=duration, loop=0)
    try:
        write_whole(out, content.getvalue())
    except OSError as error:
        raise UserError(f"Cannot write {out}: {error.strerror}. Choose another --out.") from None
