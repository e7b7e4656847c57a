"""Of two models one is current, whole, and the other can still be had."""

from dataclasses import replace

import numpy as np
import pytest

from nkdna_kg.api.hub.contest import held_out_verdict
from nkdna_kg.learn.widening import fitted
from nkdna_kg.model.derivation import Derivation, Score, Setting
from nkdna_kg.model.experience import TEST, TRAINING, VALIDATION, Batch
from nkdna_kg.model.network import Tensor
from nkdna_kg.runtime.network import NetworkRunner
from nkdna_kg.store.repository import Repository
from tests.grammars.sample import PARITY
from tests.handmade import GRID, TIME, answers, grid_rows, linear_network, shop, store
from tests.maps.sample import PLANTS

WITH = {"with_experience": True}


def saying_no_from(threshold, knowledge=None, rows="training", scores=()):
    """`grid_rows` say no from x = 5 on."""
    network = linear_network()
    tensors = (
        Tensor.of("w", np.array([[-1.0, 0, 0], [0, 0, 0], [0, 0, 0]])),
        Tensor.of("b", np.array([threshold - 0.5, 0, -9])),
    )
    derivation = Derivation("mlp", 0, TIME, frozenset("b"), (Setting("rows", rows),), scores)
    graph = replace(network.graph, tensors=tensors)
    return replace(
        knowledge or shop(), network=replace(network, graph=graph, derivation=derivation)
    )


@pytest.mark.parametrize("better", [0, 1])
def test_the_better_network_is_current_and_the_other_is_kept(pair, b, folder, better, caplog):
    for place, kb in enumerate(pair):
        store(kb, saying_no_from(5 if place == better else 8))
    good, poor = (pair[at]["shop"].knowledge.network for at in (better, 1 - better))
    lost = pair[1 - better]["shop"].version
    pair[0].push(folder)
    pair[1].pull(folder)
    assert pair[1]["shop"].knowledge.network == good
    assert "accuracy on 86 held-out rows" in caplog.text
    assert f"stays in version {lost[:12]}" in caplog.text
    pair[1].push(folder)
    b.pull(folder)
    assert [each.part for each in b.diff("shop", lost[:8])].count("network") == 1
    b.pull(folder, "shop", at=lost[:8], name="other")
    b.revert("shop", lost[:8])
    assert b["other"].knowledge.network == b["shop"].knowledge.network == poor


def test_the_user_can_choose_the_network(pair):
    for kb, threshold in zip(pair, (5, 8), strict=True):
        store(kb, saying_no_from(threshold))
    mine = answers(pair[1]["shop"], "network")
    pair[1].pull(pair[0].path, prefer={"network": "ours"})
    assert answers(pair[1]["shop"], "network") == mine


@pytest.mark.parametrize("misleading", [TRAINING, TEST])
def test_only_validation_rows_choose(misleading):
    rows = grid_rows()
    keep = (rows.splits == misleading) | ((rows.splits == VALIDATION) & (rows.inputs[:, 1] < 3))
    rows = replace(rows, outcomes=np.where(rows.splits == VALIDATION, rows.outcomes, 0)).take(keep)
    pair = saying_no_from(5), saying_no_from(10)
    assert held_out_verdict(pair, "network", lambda *_: rows).winner == 0


def test_rows_that_a_network_trained_on_do_not_speak_for_it():
    def claiming(threshold, accuracy):
        scores = (Score("accuracy", accuracy, 300, "cross-validation"),)
        twice = replace(shop(), batches=(Batch("b", 300, TIME), Batch("c", 300, TIME)))
        return saying_no_from(threshold, twice, "all", scores)

    verdict = held_out_verdict(
        [claiming(5, 0.6), claiming(8, 0.7)], "network", lambda *_: grid_rows()
    )
    assert (verdict.winner, verdict.measure) == (1, "accuracy as each reports it")


def test_a_learned_network_takes_new_categories_and_answers_as_before(learned, a):
    knowledge = learned["loans"].knowledge

    def grown(variable):
        labels = getattr(variable, "categories", None)
        return replace(variable, categories=(*labels, "new")) if labels else variable

    wider = replace(
        knowledge, inputs=tuple(map(grown, knowledge.inputs)), outcome=grown(knowledge.outcome)
    )
    network = fitted(knowledge.network, wider)
    store(a, replace(wider, network=network))
    snapshot = Repository(learned.path).current()
    cases = snapshot.rows("loans", knowledge.batches[0]).inputs
    before = NetworkRunner(knowledge, knowledge.network).scores(cases)
    after = NetworkRunner(wider, network).scores(cases)
    assert np.allclose(after, np.column_stack([before, np.zeros(len(cases))]), atol=1e-6)


def test_a_network_meets_categories_that_the_other_side_recorded(a, b, caplog):
    known = replace(shop(), network=None, extracted=None)
    store(a, known, {"b": grid_rows()})
    b.pull(a.path, **WITH)
    store(a, saying_no_from(5))
    b.record("shop", [GRID[0] | {"colour": "amber", "buy": "later"}])
    b.pull(a.path)
    assert answers(b["shop"], "network") == answers(a["shop"], "network")
    assert b["shop"].recall({"colour": "amber"})[0].outcome == "later"
    assert "no example of 'amber' as colour" in caplog.text


def test_agents_are_compared_by_acting(a, b, tmp_path, caplog):
    (maze := tmp_path / "maze.txt").write_text("S...\n.##.\n...G\n")
    for kb, steps in ((a, 3000), (b, 20)):
        kb.learn("maze", env=maze, steps=steps, max_rules=4)
    total = a["maze"].experience_count + b["maze"].experience_count
    b.pull(a.path, **WITH)
    assert "By return in 20 episodes" in caplog.text
    assert b["maze"].knowledge.network.graph == a["maze"].knowledge.network.graph
    assert b["maze"].experience_count == total


def test_automata_are_compared_on_strings(a, b):
    store(a, PARITY)
    strings = [format(number, "b") for number in range(1, 200)]
    a.record("parity", [{"string": s, "ones": ("even", "odd")[s.count("1") % 2]} for s in strings])
    b.pull(a.path, **WITH)
    first, second = PARITY.automaton.states
    changed = {
        a: (first, second, replace(second, name="q2")),
        b: (replace(first, answer="odd"), second),
    }
    for kb, states in changed.items():
        store(
            kb, replace(kb["parity"].knowledge, automaton=replace(PARITY.automaton, states=states))
        )
    b.pull(a.path)
    assert b["parity"].knowledge.automaton.states == changed[a]


def test_of_two_maps_one_is_kept_whole(a, b):
    for kb, error in ((a, 0.5), (b, 0.25)):
        derivation = Derivation(
            "kohonen", 0, TIME, scores=(Score("quantisation error", error, 9, "recorded rows"),)
        )
        prototypes = Tensor.of("prototypes", PLANTS.map.prototypes.array() * np.float32(error))
        store(
            kb,
            replace(PLANTS, map=replace(PLANTS.map, prototypes=prototypes, derivation=derivation)),
        )
    a.pull(b.path)
    assert a["plants"].knowledge.map == b["plants"].knowledge.map


def test_a_sequence_memory_is_taught_the_lines_of_both(a, b):
    a.learn("songs", ["do re mi"], model="sequences")
    b.pull(a.path, **WITH)
    for kb, own in ((a, "la si do"), (b, "fa so la")):
        kb.learn("songs", ["one two three"])
        kb.learn("songs", [own])
    b.pull(a.path, **WITH)
    taught = sorted(map(" ".join, b["songs"].knowledge.sequences.lines))
    assert taught == ["do re mi", "fa so la", "la si do", "one two three"]
