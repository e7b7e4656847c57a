"""Random histories of copies that record, add rules, revert, forget and meet, and then agree."""

import os
import random
import shutil
from contextlib import suppress

import polars as pl
import pytest

from nkdna_kg import ConflictError, ForgottenError, InputError, KnowledgeBase
from nkdna_kg.model.conditions import leaves
from nkdna_kg.store.repository import Repository
from tests.forgetting.test_forgetting import ALL, is_sound, rows_of
from tests.forgetting.traces import table, traces

PEOPLE = ("Zebulon", "Quentin")


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    kb = KnowledgeBase(tmp_path_factory.mktemp("start") / "knowledge")
    kb.record("pay", rows(0, PEOPLE[:1]), target="ok")
    return kb.path


def rows(first, people):
    own = [{"town": x, "amount": first + n + 0.25, "ok": "no"} for n, x in enumerate(people, 1)]
    return pl.concat([table(4, first, planted=False), *map(pl.DataFrame, [own] if own else [])])


def content(kb):
    """Each row that is no person's by its amount, and each rule by a number that only it has."""
    tests = (x for rule in kb["pay"].knowledge.expert_rules for x in leaves(rule.condition))
    found = [row[1] for row in rows_of(kb) if row[0] not in PEOPLE]
    return found + [test.value for test in tests if test.variable == "amount"]


class History:
    def __init__(self, start, folder, seed):
        self.chance, self.steps = random.Random(seed), []
        self.copies = [KnowledgeBase(shutil.copytree(start, folder / name)) for name in "abt"]
        self.owed = set(content(self.copies[0]))
        # By copy: whom it has forgotten, and the amounts of the rows that went.
        self.forgot = {kb.path: set() for kb in self.copies}
        self.went = {kb.path: set() for kb in self.copies}

    def step(self):
        (kb, other), verb = self.chance.sample(self.copies, 2), self.chance.choice("rrllvvffpppuu")
        self.steps.append(f"{verb} {kb.path.name} {other.path.name}")
        number = 10 * len(self.steps)
        if verb == "r":
            # Whoever is recorded after a forget is known again.
            unforgotten = [x for x in PEOPLE if not any(x in xs for xs in self.forgot.values())]
            people = [x for x in unforgotten if self.chance.random() < 0.6]
            kb.record("pay", rows(number, people))
            self.owed.update(table(4, number, planted=False)["amount"])
        elif verb == "l":
            towns = kb["pay"].knowledge.variables["town"].categories
            town = self.chance.choice([x for x in towns if x in (*PEOPLE, "Ayr")])
            kb.add_rules("pay", f"IF town = {town} AND amount > {number} THEN no")
            self.owed.add(number)
        elif verb == "v":
            self.revert(kb)
        elif verb == "f":
            self.forget(kb, self.chance.choice(PEOPLE), keep_values=self.chance.random() < 0.2)
        else:
            with suppress(ForgottenError, ConflictError):
                kb.pull(other.path, **ALL) if verb == "p" else kb.push(other.path, **ALL)
        self.check()

    def revert(self, kb):
        last, before = kb.log()[0].number, set(content(kb))
        to = max(1, last - self.chance.choice([1, 1, 1, 2, 3]))
        self.steps[-1] += f" to {to}"
        undoes_a_pull = any(Repository(kb.path).log.read(n + 1).taken for n in range(to, last))
        with suppress(ForgottenError):
            kb.revert("pay", to)
        others = (content(x) for x in self.copies if x is not kb and undoes_a_pull)
        self.owed -= before.difference(content(kb), *others)

    def forget(self, kb, person, keep_values=False):
        self.steps[-1] += f" {person}" + " keeping" * keep_values
        self.went[kb.path].update(row[1] for row in rows_of(kb) if row[0] == person)
        try:
            done = kb.forget("pay", where=f"town = {person}", keep_values=keep_values)
        except InputError as error:
            assert "unknown category" in str(error)
            return
        if not (keep_values or done.is_empty or any("withheld" in x for x in done.stays)):
            self.forgot[kb.path].add(person)

    def check(self):
        for kb in self.copies:
            held = rows_of(kb)
            assert self.went[kb.path].isdisjoint(row[1] for row in held)
            assert len(content(kb)) == len(set(content(kb)))
            # Rows of theirs that this copy never had are new experience.
            self.forgot[kb.path] -= {row[0] for row in held}
            assert [x for x in self.forgot[kb.path] if traces(kb, x)] == []

    def agree(self):
        """No refusal is caught but those for what a revert has taken away on purpose."""
        *others, team = self.copies
        for kb in self.copies:
            for person in PEOPLE:
                self.steps.append(f"f {kb.path.name}")
                self.forget(kb, person)
        for kb in others * 2:
            self.steps.append(f"agree {kb.path.name}")
            kb.pull(team.path, prefer="ours", **ALL)
            try:
                kb.push(team.path, **ALL)
            except ConflictError as error:
                assert "--drop-rows" in str(error)
                kb.push(team.path, drop_rows=True, **ALL)
            self.check()


# In 73 and 171, merges have given rules other ids.
@pytest.mark.parametrize(
    "seed", sorted({*range(int(os.environ.get("NKDNA_MISHAPS", "4"))), 73, 171})
)
def test_once_all_have_forgotten_all_have_everything_else(start, tmp_path, seed):
    history = History(start, tmp_path, seed)
    try:
        for _ in range(14):
            history.step()
        history.agree()
    finally:
        print(*history.steps, sep=", ")
    for kb in history.copies:
        assert history.owed <= set(content(kb)) == set(content(history.copies[0]))
        assert kb["pay"].experience_count == len(rows_of(kb))
        assert (traces(kb, *PEOPLE), is_sound(kb)) == ([], True)
