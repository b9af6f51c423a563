"""A task that is a game between two networks. A trial is one network's games against rivals."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from skerry_common.attachments import Gains
from skerry_common.genome.genomes import Genomes
from skerry_common.measures import Measures, named_means, stacked
from skerry_common.network.network import Network, networks
from skerry_common.novices import against, novices
from skerry_common.orders import SCORE, Exam, Order, Play, Spar
from skerry_common.trials import Outcome, Scored, Trials, outcome_of
from skerry_worker.reinforcement.acting import Actor
from skerry_worker.reinforcement.experience import Played
from skerry_worker.reinforcement.pupil import Pupil
from skerry_worker.reinforcement.slices import trained
from skerry_worker.tasks.failures import users_traceback
from skerry_worker.tasks.function import FunctionTask

_NOVICES = 4


class _Game:
    """One rival in one seat, with the same luck for whoever comes to play."""

    def __init__(self, rival: Network, seat: int, seed: int) -> None:
        self.rival, self.seat, self.seed = rival, seat, seed
        self.player = rival
        self.luck = np.random.PCG64(seed).state

    def reset(self) -> None:
        self.player.reset()
        self.rival.reset()


class GameTask(FunctionTask):
    def play_all(self, trials: Trials) -> Outcome:
        return self._tournament(trials, None)

    def play_all_with(self, network: Network, trials: Trials) -> Outcome:
        return self._tournament(trials, network)

    def _tournament(self, trials: Trials, stand_in: Network | None) -> Outcome:
        spec, rows, rng = self.spec, [], np.random.default_rng(0)
        each, games, last = networks(trials.genomes, spec.interface, self.ends), [], None
        for network, seed, order in zip(
            each, trials.seeds.tolist(), trials.each_order(), strict=True
        ):
            if isinstance(order, Spar):
                rows.append(self._spar(network.genome, seed, order))
                continue
            if last != (last := (id(order), seed)):
                games = self._games(order, seed)
            scored = self._match(stand_in or network, games, seed, rng)
            if isinstance(order, Exam):
                scored.measures.passed = self.retrying(self.examine, network, seed, order)[0] or 0
            rows.append(scored)
        return outcome_of(trials, rows)

    def _spar(self, genome: Genomes, seed: int, order: Spar) -> Scored:
        """A game that fails teaches nothing. Other trials will say why it did."""
        spec, call, rng = self.spec, self._calls[0], np.random.default_rng(seed)
        rivals, gains = [*networks(order.rivals, spec.interface, self.ends)], []

        def play(genome: Genomes, actor: Actor, steps: int, most: int, seed: int) -> Played:
            twin = actor._replace(tape=actor.tape.copy(), ends=actor.ends.copy())
            pupils = [Pupil(genome, spec.interface, each, most) for each in (actor, twin)]
            for game in range(steps):
                pair: list[Network] = [*pupils]
                if game % 4 < 2:
                    pair[game % 2] = rivals[game // 4 % len(rivals)]
                for player in pair:
                    player.reset()
                gain = math.nan
                with suppress(Exception, SystemExit):
                    value = call(rng, *pair)
                    gain = value if type(value) in (int, float) else call.returns.one(value).score
                for pupil, own in zip(pupils, (gain, -gain), strict=True):
                    pupil.finish(min(own, order.aversion * own) if math.isfinite(own) else None)
                gains.append(gain)
                rows = pupils[0].rows + pupils[1].rows
                if rows >= steps or any(pupil.full for pupil in pupils) or game > 8 + 8 * rows:
                    break
            return Played(pupils[0].experience().then(pupils[1].experience()), [0.0], rows)

        self._user_code.seeder.seed(seed)
        scored = trained(spec, genome, seed, order.learn, play, lambda _: Scored(0.0, 0.0))
        scored = scored if scored.genome else Scored(0.0, 0.0)
        scored.measures = Measures(work=len(gains))
        return scored

    def _games(self, order: Order, seed: int) -> list[_Game]:
        spec = self.spec
        if not isinstance(order, Play):
            order = against(novices(spec.inputs, spec.outputs, _NOVICES, seed >> 1), seed >> 1)
        rivals = networks(order.rivals, spec.interface, self.ends)
        return [*map(_Game, rivals, order.seats.tolist(), order.seeds.tolist(), strict=True)]

    def _match(
        self, network: Network, games: list[_Game], seed: int, rng: np.random.Generator
    ) -> Scored:
        call = self._calls[0]

        def play(game: _Game, *_: object) -> Any:
            game.reset()
            rng.bit_generator.state = game.luck
            pair = (game.rival, network) if game.seat else (network, game.rival)
            value = call(rng, *pair)
            return value if type(value) in (int, float) else call.returns.one(value)

        self._user_code.seeder.seed(seed)
        gains, measured, error = np.empty(len(games)), [], ""
        for place, game in enumerate(games):
            game.player = network
            try:
                value = play(game)
            except (Exception, SystemExit) as first:  # Seeding anew for each game would cost more.
                value, fault = self.retrying(play, game, game.seed, SCORE)
                error = error or fault or users_traceback(first)
            if isinstance(value, Scored):
                measured += [] if game.seat else [value.measures]
                value = value.score
            gains[place] = math.nan if value is None else -value if game.seat else value
        if not (sound := np.isfinite(gains)).all():
            error = error or f"{self.spec.name} scored a game {gains[~sound][0]}."
            if not sound.any():
                return Scored(math.nan, math.nan, error=error)
            gains[~sound] = gains[sound].min()  # The fault may be the rival's.
        measures: Measures[float] = Measures(work=len(games), retried=1.0 if error else None)
        if measured:
            measures.named = named_means(stacked(measured, [1] * len(measured))) or None
        score = math.fsum(gains) / len(gains)
        return Scored(score, score, measures, error=error, attachment=Gains(gains))
