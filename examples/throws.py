"""A repertoire of throws: for any range and height, the gentlest swing of an arm that gets there.

Run `python examples/throws.py`, or `skerry run examples/throws.py --evaluations 5000` for the map.
"""

import math

import skerry

ARM, TICK, GRAVITY = 1.0, 0.02, 9.8


@skerry.task(
    inputs={"angle": (-3, 3), "speed": (-10, 10), "time": (0, 0.6)},
    outputs={"torque": (-30, 30)},
    memory=False,
    minimize=True,
    behaviour={"range": (-8, 8, 32), "height": (0, 6, 12)},
)
def throw(net):
    """The arm hangs from two metres up, and lets go after 0.6 s."""
    angle = speed = effort = 0.0
    for step in range(30):
        (torque,) = net.step([angle, speed, step * TICK])
        speed += TICK * (torque - GRAVITY * math.sin(angle) / ARM)
        angle, effort = angle + TICK * speed, effort + TICK * torque**2
    x, y = ARM * math.sin(angle), 2 - ARM * math.cos(angle)
    across, up = ARM * speed * math.cos(angle), ARM * speed * math.sin(angle)
    flight = (up + math.sqrt(up**2 + 2 * GRAVITY * y)) / GRAVITY
    height = y + max(up, 0) ** 2 / (2 * GRAVITY)
    return {"score": effort, "range": x + across * flight, "height": height}


if __name__ == "__main__":
    throws = skerry.evolve(throw, seed=1, evaluations=5000).archive
    over_a_wall = [entry for entry in throws if entry.measures["height"] > 3]
    best = min(over_a_wall, key=lambda entry: abs(entry.measures["range"] - 5))
    print(f"Of {len(throws)} throws, this clears 3 m and lands nearest to 5 m: {best.measures}")
