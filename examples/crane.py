"""Move a hanging load: sooner, or with less swing? A Pareto front shows the choice.

A constraint keeps the trolley on its rail. Run `python examples/crane.py`, or
`skerry run examples/crane.py --evaluations 5000` for a report with the front in it.
"""

import math

import skerry

GOAL, RAIL, ROPE, TICK = 4.0, 4.5, 2.0, 0.1  # Metres, and seconds.


@skerry.task(
    inputs={"to go": (-4, 4), "speed": (-2, 2), "angle": (-0.3, 0.3), "turning": (-0.6, 0.6)},
    outputs={"acceleration": (-2, 2)},
    memory=False,
    objectives={"delay": "min", "swing": "min"},
)
def crane(net):
    place = speed = angle = turning = delay = swing = furthest = 0.0
    for _ in range(80):
        (push,) = net.step([GOAL - place, speed, angle, turning])
        turning -= TICK * (9.8 * math.sin(angle) + push * math.cos(angle)) / ROPE
        speed, angle = speed + TICK * push, angle + TICK * turning
        place += TICK * speed
        delay += TICK * abs(GOAL - place) / GOAL
        swing, furthest = max(swing, abs(math.degrees(angle))), max(furthest, place)
    return {"delay": delay, "swing": swing, "violation": furthest - RAIL}


if __name__ == "__main__":
    front = skerry.evolve(crane, seed=1, evaluations=5000).archive
    for most in 20, 10, 5, 2:
        quickest = next(entry for entry in front if entry.measures["swing"] <= most)
        print(f"Within {most} degrees, the delay is {quickest.measures['delay']:.2f} s.")
