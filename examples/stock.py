"""Reorder stock for a shop, with all the networks of a batch simulated at once in NumPy.

Run `python examples/stock.py`, or `skerry run examples/stock.py --time 10`.
"""

import numpy as np

import skerry

DAYS, WEEK = 56, np.array([6, 6, 8, 10, 16, 22, 2])  # The mean demand on each day.


@skerry.task(
    inputs={"stock": (0, 40), "on its way": (0, 40), "expected": (0, 22), "day after": (0, 22)},
    outputs={"order": (0, 40)},
    memory=False,
    together=True,
)
def profit(nets, rng):
    """An order takes two days, and a fifth of what is left spoils each night."""
    stock, coming, money, wasted = np.zeros((4, len(nets)))
    for day in range(DAYS):
        outlook = np.tile(WEEK[[(day + 1) % 7, (day + 2) % 7]], (len(nets), 1))
        order = nets.step(np.column_stack([stock, coming, outlook]))[:, 0]
        sold = np.minimum(stock, rng.poisson(WEEK[day % 7]))  # The same customers for all.
        money += 3 * sold - order
        wasted += 0.2 * (stock - sold)
        stock, coming = 0.8 * (stock - sold) + coming, order
    return {"score": money / DAYS, "wasted": wasted / DAYS}


if __name__ == "__main__":
    result = skerry.evolve(profit, seed=1, evaluations=50_000)
    print(f"{result.score:.1f} a day, with {result.measures['wasted']:.1f} items wasted.")
