"""The Tracker ant (Jefferson and others, 1991), written on the public `simulation`."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from skerry.tasks.simulation import simulation
from skerry.tasks.trail import trail_rows
from skerry_common.arrays import Flags, Records
from skerry_common.network.network import Network
from skerry_worker.simulation.task import Simulation

MOVE = 0
_EMPTY_STEPS = 500
HEADINGS = (0, 1), (1, 0), (0, -1), (-1, 0)  # East, south, west, north.


class TrackerSettings(Struct, frozen=True, forbid_unknown_fields=True):
    trail: str | None = None
    steps: Annotated[int, Meta(ge=1, le=10_000_000)] = 200


def tracker(food: Flags, steps: int) -> Simulation:
    after, piece_ahead = _tables(food)

    def look(ant: Any) -> tuple[float, float]:
        ant.piece = piece_ahead[ant.pose]
        empty = float(ant.gone[ant.piece])
        return 1 - empty, empty

    def reset(ant: Any) -> tuple[float, float]:
        ant.gone[0] = True
        return look(ant)

    def step(ant: Any, action: int) -> tuple[tuple[float, float], int, bool]:
        was_gone = ant.gone[ant.piece]
        ant.gone[ant.piece] = is_gone = was_gone | (action == MOVE)
        ant.pose = after[ant.pose, action]
        return look(ant), is_gone - was_gone, False

    def describe(network: Network) -> dict[str, Any]:
        seen: list[tuple[int, int]] = []
        return {
            "trail": trail_rows(food),
            "path": walk(network, food, steps, seen),
            "inputs_seen": seen[:2000],
            "empty_grid_path": walk(network, np.zeros_like(food), _EMPTY_STEPS),
        }

    return simulation(
        reset,
        step,
        state={"pose": np.uint32, "piece": np.uint32, "gone": (bool, int(food.sum()) + 1)},
        inputs=dict.fromkeys(["food ahead", "no food ahead"], (-1, 1)),
        outputs=dict.fromkeys(["move", "left", "right", "no-op"], (-1, 1)),
        discrete=True,
        steps=steps,
        best=int(food.sum()),
        name="tracker",
        exhibit=describe,
    )


def walk(
    network: Network, food: Flags, steps: int, seen: list[tuple[int, int]] | None = None
) -> list[tuple[int, int, int]]:
    """The ant's (row, column, heading) at the start and after each action. `seen` gets inputs."""
    after, piece_ahead = _tables(food)
    poses, gone, width = [0], {0}, food.shape[1]
    network.reset()
    while len(poses) <= steps and (len(gone) <= food.sum() or not food.any()):
        piece = int(piece_ahead[poses[-1]])
        sight = (0, 1) if piece in gone else (1, 0)
        if seen is not None:
            seen.append(sight)
        action = network.step(sight).argmax()
        gone.add(piece if action == MOVE else 0)
        poses.append(int(after[poses[-1], action]))
    return [(pose // 4 // width, pose // 4 % width, pose % 4) for pose in poses]


def _tables(food: Flags) -> tuple[Records, Records]:
    """A pose is cell * 4 + heading. By pose: the pose after each action, and the number of the
    piece of food ahead, where 0 is none."""
    height, width = food.shape
    row, column, heading = np.indices((height, width, 4)).reshape(3, -1)
    down, right = np.array(HEADINGS)[heading].T
    here, ahead = row * width + column, (row + down) % height * width + (column + right) % width
    turned = [here * 4 + (heading + turn) % 4 for turn in (-1, 1, 0)]
    after = np.stack([ahead * 4 + heading, *turned], axis=1)
    pieces = (food.cumsum() * food.ravel())[ahead]
    small = np.min_scalar_type(len(after))
    return after.astype(small), pieces.astype(small)
