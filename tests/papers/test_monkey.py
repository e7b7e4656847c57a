"""Horzyk and Starzyk's 25 sentences about a monkey."""

import numpy as np
import pytest

from benchmarks.sequence_peers import Markov, fits_one, gapped_cues
from nkdna_kg.exchange.sequence_files import read_sequences
from nkdna_kg.learn.sequences.memories import taught_memory, unique_prefixes
from nkdna_kg.learn.sequences.published import published_graphs, untuned
from nkdna_kg.model.sequences import STEP
from nkdna_kg.model.symbols import Alphabet
from nkdna_kg.runtime.associating import Associator, complete
from nkdna_kg.runtime.spiking import FIRES_AT, Simulation, Wiring


@pytest.fixture(scope="module")
def sentences(shared):
    lines = read_sequences(shared / "data" / "monkey.txt", "words")
    return [tuple(map(str.casefold, line)) for line in lines]


def _coded(sentences):
    alphabet = Alphabet("words")
    return [tuple(map(alphabet.add, sentence)) for sentence in sentences], alphabet.symbols


def test_efficacy_and_permeability(sentences):
    sequences, words = _coded(sentences)
    graph = untuned(sequences)
    pairs = [(words[a], words[b]) for a, b in zip(graph.sources, graph.targets, strict=True)]
    assert (len(sequences), len(graph.symbols), len(pairs)) == (25, 46, 221)
    assert graph.activations[words.index("i")] == 4
    assert graph.efficacies[pairs.index(("i", "have"))] == pytest.approx(3.4823, abs=1e-4)
    assert graph.weights[pairs.index(("i", "have"))] == pytest.approx(0.9642, abs=1e-4)
    assert graph.weights[pairs.index(("monkey", "is"))] == pytest.approx(6 / 7)


def _interrupted(graph, cue):
    """Whether a neuron would fire out of turn, if the cue did not suppress it."""
    simulation = Simulation(Wiring(len(graph.symbols), graph.sources, graph.targets, graph.weights))
    for code in cue:
        if set(np.flatnonzero(simulation.charges(graph.symbols) >= FIRES_AT)) - {code}:
            return True
        simulation.fire(np.array([code]))
        simulation.wait(STEP)
    return False


def test_tuning_takes_recall_from_one_sentence_to_all(sentences):
    sequences, _ = _coded(sentences)
    counts = []
    for _, graph in published_graphs(sequences):
        run = Associator(graph, "published", 10)
        cues = unique_prefixes(sequences).items()
        exact = [cue for whole, cue in cues if tuple(run.sequence(run.activity(cue))) == whole]
        counts.append((len(exact), sum(not _interrupted(graph, cue) for cue in exact)))
    assert counts == [(9, 1), (24, 24), (25, 25)]
    assert (graph.weights < 0).any()


@pytest.mark.parametrize(("form", "before"), [("published", 9), ("contexts", 25)])
def test_every_sentence_comes_back_from_its_shortest_unique_prefix(
    empty, shared, sentences, form, before
):
    path = shared / "data" / "monkey.txt"
    monkey = empty.learn("monkey", path, model="sequences", published=form == "published")
    for sentence in sentences:
        others = [other for other in sentences if other != sentence]
        length = next(n for n in range(1, 11) if all(o[:n] != sentence[:n] for o in others))
        recalled = monkey.recall(" ".join(sentence[:length]))
        assert tuple(map(str.casefold, recalled.sequence)) == sentence
    assert monkey.scores["untuned recall"].value == before / 25
    assert monkey.scores["recall"].value == 1


def test_with_a_word_missing_only_context_neurons_beat_a_markov_model(sentences):
    cases = [
        (sentence, cue, rest)
        for sentence, prefix in unique_prefixes(sentences).items()
        for cue, rest in gapped_cues(sentence, len(prefix))
        if fits_one(cue, sentences)
    ]
    markov = Markov(sentences)
    published, default = (
        taught_memory(sentences, form, "words", 0, "") for form in ("published", "contexts")
    )
    assert len(cases) == 110
    assert sum(complete(published, cue).sequence == cue + rest for _, cue, rest in cases) == 75
    assert sum(markov.continuation(cue) == rest for _, cue, rest in cases) == 88
    assert sum(complete(default, cue).sequence == whole for whole, cue, _ in cases) == 110
