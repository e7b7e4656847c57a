from dataclasses import replace

import pytest

from nkdna_kg.store.changes import SetDomain
from tests.missions.sample import CYCLE
from tests.protege.conftest import editor as editor
from tests.skills.sample import HEATER


@pytest.fixture
def house(empty):
    """A knowledge base with the skill memory `heater`, and its mission `cycle`."""
    repository = empty.session.repository
    repository.commit(repository.current(), "heat", [SetDomain(replace(HEATER, missions=(CYCLE,)))])
    return empty


@pytest.fixture
def missions(house):
    return house.missions("heater")
