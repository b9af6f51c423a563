"""When should a house with solar panels charge its battery? A compiled simulation of one week.

    skerry run examples/battery.py --time 10     evolve a controller
    python examples/battery.py                   the same, beside two simple rules

The tariff and the weather are made up, and so is the unit of money.
"""

import math
from types import SimpleNamespace

import numpy as np

import skerry

CAPACITY, POWER, EFFICIENCY = 10.0, 3.0, 0.92  # kWh, kW, and the share that charging keeps.
SELLING_PRICE = 0.05
# Globals are constants, shared by all episodes. These have a value for each hour of the day.
PRICE = np.array([0.10] * 6 + [0.28] * 10 + [0.45] * 5 + [0.28] * 3)
USE = np.array([0.4] * 6 + [1.2] * 3 + [0.6] * 7 + [1.8] * 6 + [0.6] * 2)
HOURS = 7 * 24


def observe(house, rng):
    """A plain function that `reset` and `step` call is compiled with them."""
    hour = house.time % 24
    if hour == 0:
        house.sunshine = rng.random()
    solar = 4 * house.sunshine * max(0.0, math.sin(math.pi * (hour - 6) / 12))
    house.need = USE[hour] * rng.uniform(0.6, 1.4) - solar
    return house.charge, house.need, PRICE[hour], house.sunshine, hour


def reset(house, rng):
    return observe(house, rng)


def step(house, action, rng):
    flow = min(max(action[0], -house.charge), (CAPACITY - house.charge) / EFFICIENCY)
    house.charge += flow * EFFICIENCY if flow > 0 else flow
    bought = house.need + flow
    cost = bought * (PRICE[house.time % 24] if bought > 0 else SELLING_PRICE)
    house.time += 1
    return observe(house, rng), cost, False


bill = skerry.simulation(
    reset,
    step,
    state={"time": int, "charge": float, "need": float, "sunshine": float},
    inputs={
        "charge": (0, CAPACITY),
        "need": (-3, 3),
        "price": (0.1, 0.45),
        "sunshine": (0, 1),
        "hour": (0, 23),
    },
    outputs={"flow into the battery": (-POWER, POWER)},
    steps=HOURS,
    minimize=True,
    memory=False,
    name="battery",
)


def mean_bill(controller, weeks=200):
    """`reset` and `step` are still ordinary Python, so they can try any controller."""
    rng, total = np.random.default_rng(0), 0.0
    for _ in range(weeks):
        house = SimpleNamespace(time=0, charge=0.0, need=0.0, sunshine=0.0)
        observation = reset(house, rng)
        for _ in range(HOURS):
            observation, cost, _ = step(house, controller(observation), rng)
            total += cost
    return total / weeks


if __name__ == "__main__":
    network = skerry.evolve(bill, seed=1, evaluations=300_000).network
    print(f"No battery:        {mean_bill(lambda seen: [0]):.2f} a week")
    print(f"Store spare solar: {mean_bill(lambda seen: [np.clip(-seen[1], -POWER, POWER)]):.2f}")
    print(f"Evolved, {network.links} links: {mean_bill(network.step):.2f}")
