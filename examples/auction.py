"""Learn to bid in a sealed auction by self-play, where the aim is to outearn the other bidder.

Run `python examples/auction.py`, or `skerry run examples/auction.py --evaluations 3000`.
"""

import skerry


@skerry.task(inputs={"worth": (0, 1)}, outputs={"bid": (0, 1)}, players=2)
def auction(first, second, rng):
    """Five lots. The higher bid wins each and is paid. The gain is the lead in profit."""
    lead = 0.0
    for ours, theirs in rng.random((5, 2)).tolist():
        (bid,), (rival,) = first.step([ours]), second.step([theirs])
        lead += ours - bid if bid > rival else rival - theirs
    return lead


if __name__ == "__main__":
    bidder = skerry.evolve(auction, seed=1, evaluations=3000).network
    for worth in 0.2, 0.5, 0.8:
        print(f"For a lot worth {worth}, it bids {bidder.step([worth])[0]:.2f}.")
