import io
import json
from itertools import product

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from msgspec.structs import replace
from support import plain_interface, plain_outputs, quick, random_genome, seeds
from test_forecasting import command

import skerry
from skerry.tasks.catalog import resolve_task
from skerry.tasks.tomita import accepts, score_language, tomita
from skerry_common.errors import UserError
from skerry_common.functions import Function
from skerry_common.genome.checking import check_genomes
from skerry_common.genome.genomes import bare
from skerry_common.interface import Timeline
from skerry_common.network.network import Network
from skerry_worker.series.automata import automaton_network

QUICK = {"seed": 1, "workers": 0}


def spikes(count, seed):
    """Noise of any length, with one spike up and one down. Which came first?"""
    rng, sequences, labels = np.random.default_rng(seed), [], []
    for length in rng.integers(4, 14, count):
        up, down = rng.choice(length, 2, replace=False)
        sequences.append(rng.normal(0, 0.2, (length, 2)))
        sequences[-1][[up, down], 0] += 2, -2
        labels.append("up" if up < down else "down")
    return sequences, labels


def as_table(sequences, labels):
    """With the sequences interleaved, and a label only in the first row of each."""
    rows = [
        {"trip": f"s{k}", "t": t, "a": a, "b": b, "first": None if t else label}
        for k, (sequence, label) in enumerate(zip(sequences, labels, strict=True))
        for t, (a, b) in enumerate(sequence)
    ]
    return pl.DataFrame(rows).sort("t", maintain_order=True)


def test_sequences_of_unequal_length_are_classified_from_python():
    result = skerry.evolve(spikes(300, 0), evaluations=12, **QUICK)
    sequences, labels = spikes(200, 1)

    assert result.score > 0.9
    assert np.mean(result.network.predict(sequences) == labels) > 0.9


def test_a_file_with_an_id_column_is_learned_predicted_and_scored(tmp_path):
    as_table(*spikes(300, 0)).write_csv(tmp_path / "old.csv")
    sequences, labels = spikes(100, 1)
    (new := as_table(sequences, labels)).write_csv(tmp_path / "new.csv")
    options = {"target": "first", "sequence": "trip", "evaluations": 12, "out": tmp_path / "run"}
    network = skerry.evolve(tmp_path / "old.csv", **options, **QUICK).network

    written = pl.read_csv(io.StringIO(command("predict", tmp_path / "run", tmp_path / "new.csv")))
    scored = json.loads(command("score", tmp_path / "run", tmp_path / "new.csv", "--json"))

    guesses = network.predict(sequences)
    assert written.rows() == [(guesses[int(trip[1:])], trip) for trip in new["trip"]]
    assert scored["score"] == np.mean(guesses == labels) > 0.9 and scored["rows"] == 100


def test_many_sequences_side_by_side_give_the_bits_of_each_alone():
    sequences = spikes(150, 0)[0]
    interface = replace(plain_interface(2, 1), timeline=Timeline())
    network = Network(random_genome(0, inputs=2, outputs=1, longest_delay=7), interface)

    assert network.predict(sequences).tolist() == [network.predict([s])[0] for s in sequences]


def gestures():
    """Each person's takes count from 0 again for each gesture."""
    rng, t = np.random.default_rng(0), np.arange(24)
    return pl.concat(
        pl.DataFrame({"x": np.sin(t * pace) + rng.normal(0, 0.1, 24)}).with_columns(
            person=pl.lit(person), take=take, gesture=pl.lit(gesture)
        )
        for person in "abcdef"
        for gesture, pace in (("wave", 0.3), ("shake", 1.5))
        for take in range(5)
    )


def test_a_label_may_help_to_tell_recordings_apart(tmp_path, monkeypatch):
    monkeypatch.setattr("skerry.series.applying._BLOCK_STEPS", 100)
    rows, options = gestures(), {"target": "gesture", "evaluations": 1, "out": tmp_path / "run"}
    network = skerry.evolve(rows, sequence="person,take,gesture", **options, **QUICK).network
    (unlabelled := rows.drop("gesture")).write_csv(tmp_path / "new.csv")
    rows.with_columns(pl.col("gesture").reverse()).write_csv(tmp_path / "mislabelled.csv")

    for file in "new.csv", "mislabelled.csv":
        written = pl.read_csv(io.StringIO(command("predict", tmp_path / "run", tmp_path / file)))
        assert written.equals(rows["gesture", "person", "take"])
    assert network.predict(unlabelled).tolist() == rows["gesture"].to_list()
    assert (scored := skerry.score(network, rows))["rows"] == 60 and scored["score"] == 1


def test_recordings_that_the_keys_do_not_tell_apart_are_pointed_out(caplog):
    caplog.set_level("INFO", "skerry")
    settings, remedy = {"target": "gesture", "sequence": "person,take"}, "person,take,gesture"

    with pytest.raises(UserError, match=f"rows 24 and 121 .* --sequence {remedy}"):
        resolve_task(gestures(), settings)
    with pytest.raises(UserError, match="only one class"):
        resolve_task(gestures().sort("person", "take", maintain_order=True), settings)
    resolve_task(gestures(), {"target": "gesture"})

    assert f"If they are two recordings, give --sequence {remedy}" in caplog.text
    assert "'gesture' stays the same for 120 rows at a time" in caplog.text


def test_strings_are_sequences_of_symbols_and_a_rule_holds_at_any_length():
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice([*"abc"], rng.integers(9))) for _ in range(150)]
    longer = ["".join(rng.choice([*"abc"], 500)) for _ in range(20)]

    result = skerry.evolve((words, [w.count("a") % 3 for w in words]), evaluations=3, **QUICK)

    assert result.network.predict(longer).tolist() == [w.count("a") % 3 for w in longer]


@quick
@given(seeds)
def test_an_automaton_and_its_network_are_in_the_same_state(seed):
    rng = np.random.default_rng(seed)
    table, votes, string = rng.integers(4, size=(4, 3)), rng.random((4, 2)), rng.integers(3, size=9)
    states = [0]
    for symbol in string:
        states.append(table[states[-1], symbol])

    genome = automaton_network(bare(3, 2, Function.IDENTITY), table, votes)

    check_genomes(genome, 3, 2)
    assert plain_outputs(genome, np.eye(3)[string]) == pytest.approx(votes[states[1:]], abs=1e-6)


def test_the_languages_accept_as_many_strings_as_watrous_and_kuhn_count():
    strings = ["".join(each) for length in range(11) for each in product("01", repeat=length)]

    counts = [sum(accepts(language, each) for each in strings) for language in "1234567"]

    assert counts == [11, 6, 652, 1103, 683, 683, 561]


@pytest.mark.parametrize(("language", "published"), [("3", 0.867), ("5", 1)])
def test_auto_learns_a_language_from_its_few_strings(language, published):
    result = skerry.evolve(f"tomita:{language}", **QUICK)
    scored = score_language(result.network, language)

    assert result.solved and result.score == scored["score"] >= published
    assert result.exhibit["balanced_accuracy"] == pytest.approx(scored["balanced_accuracy"])


@pytest.mark.parametrize("algorithm", ["gnarl", "gannag"])
def test_the_papers_algorithms_fit_a_language_whatever_the_held_out_strings_say(algorithm):
    honest, lying = tomita("1"), tomita("1")
    held_out = lying.examples.start[1]
    lying.examples.targets[held_out:] = 1 - lying.examples.targets[held_out:]

    results = [
        skerry.evolve(task, algorithm=algorithm, evaluations=5000, population=20, **QUICK)
        for task in (honest, lying)
    ]

    assert results[0].solved and results[0].digest == results[1].digest
    assert results[0].score == pytest.approx(1 - results[1].score)


@pytest.mark.parametrize(
    ("task", "words"),
    [
        ("tomita:8", "tomita:1 to tomita:7"),
        (([[1, 2], [3]], ["a"]), "one label for each sequence"),
        (([np.ones((2, 2)), np.ones((3, 1))], ["a", "b"]), "other columns"),
        (([np.arange(6000), np.ones(3)], ["a", "b"]), "limit is 5,000"),
    ],
)
def test_mistakes_are_named(task, words):
    with pytest.raises(UserError, match=words):
        skerry.evolve(task, evaluations=2, **QUICK)


def test_a_time_limit_too_short_for_one_network_still_gives_one(tmp_path):
    as_table(*spikes(200, 0)).write_csv(tmp_path / "trips.csv")
    roles = {"target": "first", "sequence": "trip"}

    result = skerry.evolve(str(tmp_path / "trips.csv"), time=1e-6, workers=1, seed=1, **roles)

    assert result.ending == "time" and result.evaluations >= 1 and result.network.links
