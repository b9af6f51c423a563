"""What a user with a Gymnasium environment would run in skerry's place, on one thread.

usage: python -m benchmarks.peers.reward ppo|ars SECONDS SEEDS ENV_ID...

Each peer has one setting for all environments, as skerry has. Results go to the cache.
"""

import os
import sys
import time

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import gymnasium
import numpy as np
from gymnasium.spaces import Box, flatdim, flatten

from benchmarks.cache import cached


def fresh_score(name, act, reset=lambda: None, episodes=30):
    env, total = gymnasium.make(name), 0.0
    for episode in range(episodes):
        reset()
        observation, over, steps = env.reset(seed=900_000 + episode)[0], False, 0
        while not over:
            observation, reward, ended, cut, _ = env.step(act(observation))
            total, steps = total + float(reward), steps + 1
            over = ended or cut or steps == (env.spec.max_episode_steps or 1000)
    return total / episodes


class Linear:
    """Linear policies on observations that are normalised by their running moments."""

    def __init__(self, name):
        self.env, self.steps = gymnasium.make(name), 0
        self.plain = isinstance(self.env.observation_space, Box)
        self.shape = flatdim(self.env.action_space), flatdim(self.env.observation_space)
        self.sums = np.zeros((2, self.shape[1]))
        self.centre, self.scale = np.zeros(self.shape[1]), np.ones(self.shape[1])

    def flat(self, observation):
        return observation if self.plain else flatten(self.env.observation_space, observation)

    def act(self, weights, observation):
        outputs = weights @ ((self.flat(observation) - self.centre) * self.scale)
        space = self.env.action_space
        return (
            outputs.clip(space.low, space.high) if isinstance(space, Box) else int(outputs.argmax())
        )

    def play(self, weights, seed):
        weights, seen, total, over = weights.reshape(self.shape), [], 0.0, False
        observation = self.env.reset(seed=seed)[0]
        while not over:
            seen.append(self.flat(observation))
            observation, reward, ended, cut, _ = self.env.step(self.act(weights, observation))
            total, over = total + float(reward), ended or cut
        self.steps += len(seen)
        self.sums += np.sum(seen, axis=0), np.sum(np.square(seen), axis=0)
        return total

    def renormalise(self):
        if self.plain:
            self.centre, square = self.sums / self.steps
            variance = square - self.centre**2
            self.scale = np.where(variance > 1e-8, variance.clip(1e-8) ** -0.5, 0)

    def result(self, weights):
        weights = weights.reshape(self.shape)
        return lambda observation: self.act(weights, observation), self.steps, weights.size


def ars(name, deadline, seed, directions=8, best=4, rate=0.02, noise=0.03):
    """Augmented random search V2-t (Mania, Guy and Recht, 2018), with survival bonuses left in."""
    linear, rng = Linear(name), np.random.default_rng(seed)
    weights = np.zeros(linear.shape)
    while time.process_time() < deadline:
        deltas, episodes = (
            rng.normal(size=(directions, *linear.shape)),
            rng.integers(2**31, size=directions),
        )
        returns = np.array(
            [
                [linear.play(weights + sign * noise * delta, int(episode)) for sign in (1, -1)]
                for delta, episode in zip(deltas, episodes, strict=True)
            ]
        )
        top = np.argsort(-returns.max(axis=1))[:best]
        gains = (returns[top, 0] - returns[top, 1]) / (returns[top].std() + 1e-8)
        weights += rate / best * np.tensordot(gains, deltas[top], 1)
        linear.renormalise()
    return linear.result(weights)


def ppo(name, deadline, seed):
    import stable_baselines3 as sb3
    import torch
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecNormalize

    torch.set_num_threads(1)
    # Eight environments and larger batches: about three times the default's speed.
    envs = make_vec_env(name, 8, seed)
    plain = isinstance(envs.observation_space, Box)
    envs = VecNormalize(envs, norm_obs=plain)
    model = sb3.PPO("MlpPolicy", envs, n_steps=256, batch_size=256, seed=seed, device="cpu")
    model.learn(10**9, callback=lambda *_: time.process_time() < deadline)
    seen = envs.normalize_obs if plain else lambda observation: observation

    def act(observation):
        action = model.predict(seen(observation), deterministic=True)[0]
        return action if action.ndim else int(action)

    parts = model.policy.named_parameters()
    actor = sum(
        p.numel() for key, p in parts if any(w in key for w in ("policy_net", "action_net"))
    )
    return act, model.num_timesteps, actor


def result(peer, name, seconds, seed):
    def run():
        if peer == "ppo":
            import stable_baselines3  # noqa: F401  Importing is not on the clock.
        learn = {"ppo": ppo, "ars": ars}[peer]
        act, steps, weights = learn(name, time.process_time() + seconds, seed)
        return {"score": fresh_score(name, act), "steps": steps, "weights": weights}

    return cached(peer, name, seconds, seed, run)


if __name__ == "__main__":
    peer, seconds, seeds, *names = sys.argv[1:]
    for name in names:
        for seed in range(1, int(seeds) + 1):
            print(peer, name, seed, result(peer, name, float(seconds), seed), flush=True)
