import numpy as np

from nkdna_kg.model.experience import join


def steps_in(kb, name):
    snapshot = kb.session.repository.current()
    batches = [snapshot.rows(name, batch) for batch in snapshot.present_batches(name)]
    return join(batches, len(snapshot.knowledge(name).inputs))


def assert_same_steps(one, other, name):
    for ours, theirs in zip(*(steps_in(kb, name).arrays() for kb in (one, other)), strict=True):
        assert np.array_equal(ours, theirs)
