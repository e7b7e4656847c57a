"""The knowledge base: all domains, with their history.

Methods import what only they need, so that deciding starts quickly.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from nkdna_kg.api import importing
from nkdna_kg.api.domain import Domain
from nkdna_kg.api.importing import Imported
from nkdna_kg.api.report import CheckReport
from nkdna_kg.model.errors import unknown_name
from nkdna_kg.model.reading import Recording
from nkdna_kg.sparql.results import Results
from nkdna_kg.store import history
from nkdna_kg.store.changes import SetDomain, SetGraph
from nkdna_kg.store.differences import Difference, differences
from nkdna_kg.store.log import Commit
from nkdna_kg.store.repository import Repository
from nkdna_kg.store.snapshot import Snapshot

if TYPE_CHECKING:
    import rdflib

    from nkdna_kg.sparql.engine import Engine

PathLike = str | os.PathLike[str]


class KnowledgeBase:
    """A folder, which the first write creates: `path`, or else $NKDNA_KB, or else ./knowledge.

    Every write is validated, and then committed whole or not at all. Whatever goes wrong on
    purpose is an NkdnaError. A version is a commit's number, or the start of a version's hash.
    """

    def __init__(self, path: PathLike | None = None) -> None:
        self.path = Path(path or os.environ.get("NKDNA_KB") or "knowledge").expanduser()
        self._repository = Repository(self.path)
        self._engine: Engine | None = None

    def __getitem__(self, name: str) -> Domain:
        self._repository.current().version_of(name)
        return Domain(self._repository, name)

    def __contains__(self, name: str) -> bool:
        return self._repository.current().head(name) is not None

    def __iter__(self) -> Iterator[str]:
        return iter(self._repository.current().names("domain"))

    def __repr__(self) -> str:
        return f"KnowledgeBase({str(self.path)!r})"

    def learn(
        self,
        name: str,
        table: Any = None,
        *,
        query: PathLike | None = None,
        seed: int = 0,
        layers: int | Sequence[int] | None = None,
        epochs: int | None = None,
        discount: float | None = None,
        device: str | None = None,
        all_rows: bool = False,
        max_conditions: int | None = None,
        scores: bool | None = None,
        teach: bool | None = None,
        **options: Unpack[Recording],
    ) -> Domain:
        """Record `table` as `record` does, train a network, extract its rules, and commit.

        Without a table, learn again from what is recorded. Expert knowledge stays. `layers` are
        the sizes of the hidden layers. With `all_rows`, no row is held out and scores are
        cross-validated. An agent's steps are learned by deep Q-learning, with `discount`.
        `max_conditions` and `scores` are as for `extract`. What is not given is as last time.
        With `teach`, expert rules and constraints relabel the training rows.

        In place of a table, `query` is a SPARQL SELECT, or its file, with a row for each `?case`
        of the user's graph. It is stored, and learning again follows the graph.
        """
        from nkdna_kg.api import learning, querying

        text = None if query is None else querying.query_text(query, {}).text
        sizes = (layers,) if isinstance(layers, int) else None if layers is None else tuple(layers)
        training = learning.Training(seed, sizes, epochs, discount, device, teach)
        learning.learn(
            self._repository, name, table, options, training, all_rows, max_conditions, scores, text
        )
        return self[name]

    def record(self, name: str, table: Any, **options: Unpack[Recording]) -> int:
        """Add a table's rows as experience, and return how many; none if they are already there.

        `table` is a path, or a pandas, polars or Arrow table. A new domain needs its `target`
        column. `ignore`, `keep`, `types`, `units`, `ranges` and `reward` describe the columns, and
        `decimal`, `date_order`, `missing` and `sheet` say how to read them: see docs/tables.md.
        """
        from nkdna_kg.api import learning

        return learning.record(self._repository, name, table, options)

    def extract(
        self, name: str, *, max_conditions: int | None = None, scores: bool = False, seed: int = 0
    ) -> Domain:
        """Replace a domain's extracted rules with new ones from its network.

        They have at most `max_conditions` conditions, 32 by default. With `scores`, they may use
        weighted sums and M-of-N concepts, whose terms count as conditions.
        """
        from nkdna_kg.api import learning

        learning.extract(self._repository, name, max_conditions, scores, seed)
        return self[name]

    def assert_decisions(self, name: str, link: str | None) -> None:
        """Give each entity of a domain's query its decision in the graph; with None, stop.

        `link` is the property to use: an IRI, or a name with one of that query's prefixes. The
        triples and their provenance are derived for each version, and never stored.
        """
        from nkdna_kg.api.asserting import assert_decisions

        self._repository.retrying(partial(assert_decisions, self._repository, name, link))

    def query(
        self, query: PathLike, /, *, at: int | str | None = None, **parameters: str | float
    ) -> Results:
        """Run SPARQL, given as text, as a file, or as a saved query's name.

        A parameter sets a variable that the query declares with `VALUES ?name { ... }`.
        """
        from nkdna_kg.api import querying

        return self._engine_at(at).run(querying.query_text(query, parameters), Results)

    def query_as(
        self,
        media_types: Sequence[str],
        query: PathLike,
        /,
        *,
        at: int | str | None = None,
        **parameters: str | float,
    ) -> bytes:
        """A query's result in the first of the standard `media_types` that can hold it."""
        from nkdna_kg.api import querying
        from nkdna_kg.sparql.serialising import serialised

        text = querying.query_text(query, parameters)
        return self._engine_at(at).run(text, lambda raw: serialised(raw, media_types)[1])

    def graph(
        self, *, at: int | str | None = None, with_experience: bool = True
    ) -> "rdflib.Dataset":
        """A copy of all that a query sees, in rdflib."""
        from nkdna_kg.api import querying

        return querying.rdflib_dataset(self._snapshot(at), with_experience)

    def export(
        self, name: str | None, path: PathLike, *, with_experience: bool = False, swrl: bool = False
    ) -> None:
        """Write a domain, or with None everything, in the format that the extension picks.

        With `swrl`, a .owl file has the rules in SWRL.
        """
        from nkdna_kg.api import exporting

        snapshot = self._repository.current()
        exporting.export(snapshot, name, Path(path), with_experience=with_experience, swrl=swrl)

    def import_file(
        self,
        path: PathLike,
        *,
        name: str | None = None,
        target: str | None = None,
        replace: bool = False,
        dry_run: bool = False,
    ) -> Imported:
        """Take in a package, RDF, OWL, SOEKS XML or a .rules file.

        `name` is the domain to import as, and `target` the outcome of SOEKS XML.
        Raises ConflictError, unless `replace` is given, for a domain or graph that is already
        here in a version which the file does not follow from.
        """
        file = Path(path)
        changes = importing.planned(self._repository, file, name, target, overwrite=replace)
        return self._import(changes, f"import {file.name}", dry_run)

    def add_rules(self, name: str, text: str, *, dry_run: bool = False) -> Imported:
        """Import the text of a .rules file."""
        return self._import(
            lambda base: [importing.rules_change(self._repository, base, text, "the rules", name)],
            f"add rules to {name}",
            dry_run,
        )

    def check(
        self,
        path: PathLike | None = None,
        *,
        domain: str | None = None,
        reference: bool = False,
        prove: bool = False,
        time_limit: float | None = None,
        shapes: PathLike | None = None,
    ) -> CheckReport:
        """Check the knowledge base, or a file without importing it; by pySHACL for `reference`.

        The rules of every domain, or of `domain`, are audited. With `prove` they are also proved
        or refuted against the network, for up to `time_limit` seconds a domain. A file of
        `shapes` takes the place of the imported ones.
        """
        from nkdna_kg.api import checking

        shapes_path = None if shapes is None else Path(shapes)
        options = checking.Checking(domain, reference, prove, time_limit, shapes_path)
        return checking.check(self._repository, None if path is None else Path(path), options)

    def log(self, name: str | None = None) -> list[Commit]:
        """The commits, newest first; with `name`, those that changed that domain."""
        commits = list(history.commits(self._repository, name))
        if name is not None and not commits:
            raise unknown_name("domain", name, self)
        return commits

    def diff(
        self, name: str | None = None, old: int | str | None = None, new: int | str | None = None
    ) -> list[Difference]:
        """What differs between two versions; by default, what the last change did."""
        return list(differences(self._earlier(name, old), self._snapshot(new), name))

    def revert(self, name: str | None = None, to: int | str | None = None) -> Commit | None:
        """Give a domain, or everything, its content at version `to` again, as a new commit.

        By default this undoes the last change. Returns None if nothing differs.
        """
        current, earlier = self._repository.current(), self._earlier(name, to)
        message = f"revert {name or 'everything'} to commit {earlier.number}"
        changes = history.changes_back_to(earlier, current, name)
        return self._repository.commit(current, message, changes)

    def _import(
        self,
        changes_to: Callable[[Snapshot], list[SetDomain | SetGraph]],
        message: str,
        dry_run: bool,
    ) -> Imported:
        from nkdna_kg.api.asserting import review_sources

        def write() -> Imported:
            base = self._repository.current()
            changes = changes_to(base)
            for change in changes:
                change.validated()
            review_sources(base, changes)
            effects = importing.effects(base, changes)
            commit = None if dry_run else self._repository.commit(base, message, changes)
            return replace(effects, commit=commit.number if commit else None)

        return self._repository.retrying(write)

    def _earlier(self, name: str | None, version: int | str | None) -> Snapshot:
        if name is not None and name not in self:
            self.log(name)
        if version is None:
            return history.before_last_change(self._repository, name)
        return history.resolve(self._repository, version)

    def _snapshot(self, at: int | str | None) -> Snapshot:
        return self._repository.current() if at is None else history.resolve(self._repository, at)

    def _engine_at(self, at: int | str | None) -> "Engine":
        from nkdna_kg.sparql.engine import Engine

        snapshot, engine = self._snapshot(at), self._engine
        if engine is None or engine.snapshot.number != snapshot.number:
            engine = self._engine = Engine(snapshot)
        return engine
