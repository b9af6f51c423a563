"""Learning from reward, beside PPO and ARS: mean return on 30 fresh episodes, one core.

usage: python -m benchmarks.reward tuning|sealed|ENV_ID[,ENV_ID] [SECONDS] [SEEDS]

Time is that of the processor. The peers get 60 s, and need stable-baselines3 unless cached.
"""

import statistics
import sys
import time

import skerry
from benchmarks.peers.reward import fresh_score, result
from skerry_server.running import loop

SUITES = {
    "tuning": "Hopper-v5,HalfCheetah-v5,Walker2d-v5,BipedalWalker-v3,Pendulum-v1,Taxi-v4,"
    "FrozenLake8x8-v1,MountainCar-v0,Reacher-v5,Swimmer-v5",
    "sealed": "InvertedDoublePendulum-v5,InvertedPendulum-v5,Ant-v5,Pusher-v5,"
    "LunarLanderContinuous-v3,Humanoid-v5",
}


def main(suite: str, seconds: float, seeds: int) -> None:
    loop.perf_counter = time.process_time
    print(f"| | skerry in {seconds:g} s | Each seed | Links | PPO | ARS |")
    print("| --- " * 6 + "|")
    for name in SUITES.get(suite, suite).split(","):
        runs = [
            skerry.evolve(f"gym:{name}", seed=seed, workers=0, time=seconds)
            for seed in range(1, seeds + 1)
        ]
        scores = [fresh_score(name, run.network.act, run.network.reset) for run in runs]
        ppo = [result("ppo", name, 60.0, seed)["score"] for seed in range(1, seeds + 1)]
        peers = statistics.median(ppo), result("ars", name, 60.0, 1)["score"]
        each = ", ".join(
            f"{score:.4g}" + f" (solved in {run.seconds:.1f} s)" * run.solved
            for score, run in zip(scores, runs, strict=True)
        )
        links = statistics.median(run.network.links for run in runs)
        cells = name, f"{statistics.median(scores):.4g}", each, f"{links:,.0f}"
        print("|", " | ".join([*cells, *(f"{score:.4g}" for score in peers)]), "|", flush=True)


if __name__ == "__main__":
    suite, seconds, seeds = [*sys.argv[1:], *["tuning", "60", "3"][len(sys.argv) - 1 :]]
    main(suite, float(seconds), int(seeds))
