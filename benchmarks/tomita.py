"""The seven Tomita languages over ten seeds, beside Bengio and Frasconi's (NIPS 7) accuracy.

As in their paper, accuracy is on all strings up to length 12, and its mean is over the runs that
fit the training strings.

    python -m benchmarks.tomita [ALGORITHM [EVALUATIONS [SEEDS]]]
"""

import sys
from statistics import fmean, median

import skerry

PUBLISHED = 100, 96.5, 86.7, 100, 100, 100, 85.6


def main(algorithm: str = "auto", evaluations: str = "1000", seeds: str = "10") -> None:
    print("| Language | Fit | Accuracy | Balanced | Published | Evaluations | Links |")
    print("| --- " * 7 + "|")
    for language, published in enumerate(PUBLISHED, start=1):
        options = {"algorithm": algorithm, "evaluations": int(evaluations), "workers": 0}
        runs = [skerry.evolve(f"tomita:{language}", seed=k, **options) for k in range(int(seeds))]
        cells = ["–", "–", f"{published}%", "–", "–"]
        if fit := [run for run in runs if run.solved]:
            cells = [
                f"{fmean(run.score for run in fit):.1%}",
                f"{fmean(run.exhibit['balanced_accuracy'] for run in fit):.1%}",
                f"{published}%",
                f"{median(run.evaluations for run in fit):,.0f}",
                f"{median(run.links for run in fit):.0f}",
            ]
        print(f"| {language} | {len(fit)} of {len(runs)} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
