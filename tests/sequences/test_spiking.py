"""The simulator, and recall as its activity."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.sequence_peers import Markov, gapped_cues
from nkdna_kg.learn.sequences.memories import taught_memory, unique_prefixes
from nkdna_kg.model.sequences import tensors_of
from nkdna_kg.runtime.associating import complete
from nkdna_kg.runtime.spiking import Simulation, Wiring

LINES = st.lists(st.lists(st.sampled_from("abc"), min_size=1, max_size=8), min_size=1, max_size=12)


def _simulation(weights):
    weights = np.asarray(weights, float)
    sources, targets = np.nonzero(weights)
    return Simulation(Wiring(len(weights), sources, targets, weights[sources, targets]))


def _memory(lines, form="contexts"):
    lines = [line.split() if isinstance(line, str) else line for line in lines]
    return taught_memory(lines, form, "words", 0, "")


def _stepped(weights, steps):
    """The same neurons on a clock: a stimulated one leaks 0.1 in a step, and any other 0.2."""
    charge, spiking = np.zeros(len(weights)), np.arange(len(weights)) == 0
    for _ in range(steps):
        yield np.flatnonzero(spiking).tolist()
        stimulated = (weights[spiking] != 0).any(axis=0)
        leak = np.where(stimulated, 0.1, 0.2)
        charge = np.sign(charge) * np.maximum(np.abs(charge) - leak, 0) + spiking @ weights
        spiking = stimulated & (charge >= 1 - 1e-9)
        charge[spiking] = 0


@given(st.integers(0, 10_000))
def test_events_give_the_spikes_that_a_clock_gives(seed):
    random = np.random.default_rng(seed)
    weights = random.uniform(-0.6, 1.4, (9, 9)) * (random.random((9, 9)) < 0.5)
    simulation = _simulation(weights)
    simulation.fire(np.array([0]))
    simulation.run(200)
    ours = {time: sorted(neurons) for time, neurons in simulation.volleys if time < 400}
    assert ours == {40 * n: fired for n, fired in enumerate(_stepped(weights, 10)) if fired}


def test_a_queue_holds_overlapping_chargings_and_then_relaxation():
    simulation, target = _simulation([[0, 0, 0.4], [0, 0, 0.5], [0, 0, 0]]), np.array([2])
    simulation.fire(np.array([0]))
    simulation.wait(10)
    simulation.fire(np.array([1]))
    charges = []
    for duration in (29, 1, 10, 100, 100):
        simulation.wait(duration)
        charges.append(simulation.charges(target)[0])
    assert charges == pytest.approx([0, 0.4, 0.9, 0.4, 0])


@pytest.mark.parametrize(("spikes_at", "charge"), [(0, 0.5), (10, 0), (30, 0)])
def test_a_spike_empties_the_queue_and_refraction_ignores_stimuli(spikes_at, charge):
    simulation = _simulation([[0, 0.5], [0, 0]])
    simulation.fire(np.array([0]))
    simulation.wait(spikes_at)
    simulation.fire(np.array([1]))
    simulation.wait(40 - spikes_at)
    assert simulation.charges(np.array([1]))[0] == charge


def test_circling_activity_is_bounded():
    simulation = _simulation([[0, 1], [1, 0]])
    simulation.fire(np.array([0]))
    simulation.run(5)
    assert len(simulation.volleys) == 6


@given(LINES)
def test_any_prefix_goes_on_by_the_commonest_continuation(lines):
    memory = _memory(lines)
    for cue in {tuple(line[:length]) for line in lines for length in range(1, len(line) + 1)}:
        expected = list(cue)
        while True:
            rests = [line[len(expected) :] for line in lines if line[: len(expected)] == expected]
            nexts = [rest[0] for rest in rests if rest]
            if not nexts or nexts.count(best := max(nexts, key=nexts.count)) <= rests.count([]):
                break
            expected.append(best)
        assert list(complete(memory, cue).sequence) == expected


@given(LINES, st.lists(st.sampled_from("abc"), min_size=1, max_size=6))
def test_whatever_is_recalled_was_taught(lines, cue):
    recalled = complete(_memory([*lines, list("abc")]), cue)
    assert list(recalled.sequence) in [*lines, list("abc"), []]


@pytest.mark.parametrize(
    "cue",
    ["pen is", "the is mightier", "the pen than", "than the", "the pen worm is", "the worm is"],
)
def test_a_cue_may_lack_symbols_start_anywhere_or_have_a_stray_one(cue):
    lines = ["the early bird catches the worm", "the pen is mightier than the sword"]
    assert str(complete(_memory(lines), cue)) == lines[1]


def test_a_cue_that_fits_nothing_recalls_nothing():
    assert not complete(_memory(["a b c d", "e f g h"]), "d h c e")


@pytest.mark.parametrize("form", ["contexts", "published"])
def test_recall_follows_the_synapses_and_not_the_taught_text(form):
    memory = _memory(["a b c d e"], form)
    graph = memory.graph
    untaught = replace(memory, tensors=tensors_of(graph, []))
    assert str(complete(untaught, "a")) == "a b c d e"
    cut = graph.multipliers * (graph.symbols[graph.targets] != memory.symbols.index("d"))
    lesioned = replace(memory, tensors=tensors_of(replace(graph, multipliers=cut), memory.taught))
    assert "d" not in complete(lesioned, "a").sequence
    assert complete(lesioned, "a").sequence[:3] == ("a", "b", "c")


def test_ten_thousand_sequences_are_recalled_and_gaps_better_than_by_markov():
    shares = 1 / np.arange(1, 301)
    drawn = np.random.default_rng(7).choice(300, (10_000, 7), p=shares / shares.sum())
    lines = [tuple(f"w{code}" for code in row) for row in drawn.tolist()]
    memory, markov = _memory(lines), Markov(lines)
    assert memory.derivation.scores[-1].value >= 0.99
    sample = list(unique_prefixes(lines).items())[::250]
    cases = [(line, *case) for line, cue in sample for case in gapped_cues(line, len(cue))]
    ours = sum(complete(memory, cue).sequence == line for line, cue, _ in cases)
    assert ours > sum(markov.continuation(cue) == rest for _, cue, rest in cases)
