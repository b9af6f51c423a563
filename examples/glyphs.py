"""The GA-NN-AG paper's own case: a network that knows 20 patterns learns two more.

    python examples/glyphs.py

The patterns are letters of 5 by 7 pixels, with one pixel in ten flipped. The network grows from
rows of the two new letters alone.
"""

import tempfile

import numpy as np

import skerry

# Each letter's seven rows, as five bits apiece.
GLYPHS = {
    "A": (14, 17, 17, 31, 17, 17, 17),
    "B": (30, 17, 17, 30, 17, 17, 30),
    "C": (15, 16, 16, 16, 16, 16, 15),
    "D": (28, 18, 17, 17, 17, 18, 28),
    "E": (31, 16, 16, 30, 16, 16, 31),
    "F": (31, 16, 16, 28, 16, 16, 16),
    "G": (14, 16, 16, 23, 17, 17, 15),
    "H": (17, 17, 17, 31, 17, 17, 17),
    "I": (31, 4, 4, 4, 4, 4, 31),
    "J": (7, 2, 2, 2, 2, 18, 12),
    "K": (17, 18, 20, 24, 20, 18, 17),
    "L": (16, 16, 16, 16, 16, 16, 31),
    "M": (17, 27, 21, 21, 17, 17, 17),
    "N": (17, 25, 25, 21, 19, 19, 17),
    "O": (14, 17, 17, 17, 17, 17, 14),
    "P": (30, 17, 17, 30, 16, 16, 16),
    "Q": (14, 17, 17, 17, 21, 18, 13),
    "R": (30, 17, 17, 30, 20, 18, 17),
    "S": (15, 16, 16, 14, 1, 1, 30),
    "T": (31, 21, 4, 4, 4, 4, 4),
    "U": (17, 17, 17, 17, 17, 17, 14),
    "V": (17, 17, 17, 10, 10, 4, 4),
}
OLD, NEW = list(GLYPHS)[:20], list(GLYPHS)[20:]
NOISE = 0.1


def noisy_glyphs(letters, each, seed):
    """A table with a column for each pixel and one for the letter."""
    labels = np.repeat(letters, each)
    rows = np.array([GLYPHS[letter] for letter in labels])
    pixels = (rows[:, :, None] >> np.arange(4, -1, -1) & 1).reshape(len(labels), 35)
    pixels ^= np.random.default_rng(seed).random(pixels.shape) < NOISE
    return {f"pixel {k + 1}": column for k, column in enumerate(pixels.T)} | {"letter": labels}


def show(title, network):
    scores = []
    for letters in OLD, NEW:
        fresh = noisy_glyphs(letters, 500, seed=2)
        scores.append(np.mean(network.predict(fresh) == fresh["letter"]))
    print(f"{title}: {scores[0]:.1%} of old and {scores[1]:.1%} of new, {network.links} links")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        old_rows, new_rows = noisy_glyphs(OLD, 200, seed=0), noisy_glyphs(NEW, 200, seed=1)
        first = skerry.evolve(old_rows, target="letter", evaluations=40, seed=1, out=folder)
        show("20 patterns", first.network)
        grown = skerry.grow(folder, new_rows, evaluations=10, seed=1)
        show("22 patterns", grown.network)
