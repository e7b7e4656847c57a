"""Bringing a server's graphs of one domain up to date, by SPARQL Update alone."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from nkdna_kg.exchange.endpoints import ledger
from nkdna_kg.exchange.endpoints.client import TooLargeError
from nkdna_kg.exchange.endpoints.fetching import Fetcher
from nkdna_kg.exchange.endpoints.ledger import Entry
from nkdna_kg.exchange.endpoints.parts import Part, Record
from nkdna_kg.model.notes import counted, status
from nkdna_kg.sparql.errors import RemoteError

# Virtuoso compiles an update to SQL, and refuses a long one.
REQUEST_TRIPLES = 3_000
_REQUEST_CHARACTERS = 900_000
_SUBJECTS_AT_ONCE = 200
_SILENT_TRIPLES = 100_000


@dataclass
class Published:
    """What a publish did to one domain, or would do. `version` is None if it was removed."""

    domain: str
    version: str | None
    triples_sent: int = 0
    graphs_written: int = 0
    graphs_removed: int = 0
    graphs_kept: int = 0
    was_unfinished: bool = False


class Publisher:
    """Writes nothing at all where nothing has changed, or in a `dry_run`."""

    def __init__(
        self, fetcher: Fetcher, name: str, version: str | None, entry: Entry | None, dry_run: bool
    ) -> None:
        self._fetcher, self._endpoint = fetcher, fetcher.endpoint
        self._entry, self._dry_run, self._opened = entry or Entry(), dry_run, False
        self._left = dict(self._entry.graphs)
        self.result = Published(name, version, was_unfinished=bool(entry and not entry.whole))

    def has(self, part: Part) -> bool:
        return self._earlier(part) == part.digest

    def put(self, part: Part) -> None:
        name, earlier = self.result.domain, self._earlier(part)
        self._left.pop(part.graph, None)
        if earlier == part.digest:
            self.result.graphs_kept += 1
            return
        held = part.held(self._fetcher, earlier) if earlier else None
        self._change(ledger.starting(name, part.graph))
        size = None if held is None else self._patch(part, dict(held))
        # If someone else has changed the graph, a patch leaves it wrong.
        if size is None or not self._holds(part, size):
            self._change([f"DROP SILENT GRAPH <{part.graph}>"])
            if not self._holds(part, size := self._insert(part, part.records())):
                raise RemoteError(
                    f"{self._endpoint.name} does not have the {size:,} triples that were sent for "
                    f"<{part.graph}>; see that queries and updates go to the same store"
                )
        self._change(ledger.finishing(part.graph, part.digest))
        self.result.graphs_written += 1
        if self.result.triples_sent > _SILENT_TRIPLES and not self._dry_run:
            status(f"{name}: {counted(self.result.triples_sent, 'triple')} sent.")

    def finish(self) -> Published:
        """Remove the graphs that were not put, and mark the domain as whole, or as gone."""
        name, version = self.result.domain, self.result.version
        for graph in self._left:
            self._change(ledger.dropping(name, graph))
            self.result.graphs_removed += 1
        if self._opened or not self._entry.whole or version != self._entry.version:
            self._change(ledger.closing(name) if version else ledger.forgetting(name))
        return self.result

    def _earlier(self, part: Part) -> str | None:
        """The digest of what is there, unless someone has dropped the graph."""
        digest = self._entry.graphs.get(part.graph)
        any_triple = f"SELECT ?s WHERE {{ GRAPH <{part.graph}> {{ ?s ?p ?o }} }} LIMIT 1"
        return digest if digest and self._endpoint.select(any_triple) else None

    def _patch(self, part: Part, held: dict[tuple[str, ...], str]) -> int:
        """Replace the records that differ, and give the number of triples that there should be."""
        size, changed = 0, set()
        stale = dict(held)
        for record in part.records():
            size += record.triples
            if held.get(record.subjects) == record.digest:
                del stale[record.subjects]
            else:
                changed.add(record.subjects)
        subjects, quad = list(chain.from_iterable(stale)), f"GRAPH <{part.graph}> {{ ?s ?p ?o }}"
        for at in range(0, len(subjects), _SUBJECTS_AT_ONCE):
            some = " ".join(subjects[at : at + _SUBJECTS_AT_ONCE])
            self._change([f"DELETE {{ {quad} }} WHERE {{ VALUES ?s {{ {some} }} {quad} }}"])
        self._insert(part, (record for record in part.records() if record.subjects in changed))
        return size

    def _insert(self, part: Part, records: Iterable[Record]) -> int:
        size = 0
        for request in _requests(records):
            self._send(part.graph, request)
            size += sum(record.triples for record in request)
        self.result.triples_sent += size
        return size

    def _send(self, graph: str, records: Sequence[Record]) -> None:
        try:
            text = "".join(record.text for record in records)
            self._change([f"INSERT DATA {{ GRAPH <{graph}> {{\n{text}}} }}"])
        except TooLargeError:
            if not (half := len(records) // 2):
                raise
            self._send(graph, records[:half])
            self._send(graph, records[half:])

    def _holds(self, part: Part, size: int) -> bool:
        pattern = f"GRAPH <{part.graph}> {{ ?s ?p ?o }}"
        return self._dry_run or self._endpoint.count("", pattern) == size

    def _change(self, updates: list[str]) -> None:
        if not self._opened:
            updates, self._opened = (
                ledger.opening(self.result.domain, self.result.version) + updates,
                True,
            )
        for update in () if self._dry_run else updates:
            self._endpoint.update(update)


def _requests(records: Iterable[Record]) -> Iterator[list[Record]]:
    request: list[Record] = []
    triples = characters = 0
    for record in records:
        triples, characters = triples + record.triples, characters + len(record.text)
        if request and (triples > REQUEST_TRIPLES or characters > _REQUEST_CHARACTERS):
            yield request
            request, triples, characters = [], record.triples, len(record.text)
        request.append(record)
    if request:
        yield request
