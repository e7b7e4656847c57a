"""Publishing rows to a real server and fetching them back, beside the plain way to do each.

CPU seconds, of this process and of the server. Each result is counted, and each fetched number
compared with the one that was recorded. Virtuoso is left out if it is not on the PATH.
"""

import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl
import rdflib
from rdflib.plugins.stores.sparqlstore import SPARQLUpdateStore
from SPARQLWrapper import JSON, SPARQLWrapper

from benchmarks.servers import Running, oxigraph, virtuoso
from nkdna_kg import KnowledgeBase
from nkdna_kg.exchange.endpoints.client import Endpoint
from nkdna_kg.exchange.endpoints.entities import RemoteGraph
from nkdna_kg.exchange.endpoints.publishing import REQUEST_TRIPLES
from nkdna_kg.rdf.vocabulary import NK, part_iri
from nkdna_kg.sparql.entities import terms_of
from nkdna_kg.sparql.entity_query import entity_query

SIZES, INPUTS, PLAIN = (2_000, 20_000), ("a", "b", "c", "d"), "http://example.org/plain"
HEADER = ("server", "rows", "job", "client s", "server s", "result")
QUERY = "SELECT ?case ?a ?b ?c ?d ?y {{ GRAPH ?g {{ {} }} }}".format(
    " ".join(f"?case {part_iri('rows', 'variable', name)} ?{name} ." for name in (*INPUTS, "y"))
)


def run(data: Path) -> list[tuple[str, ...]]:
    servers: dict[str, Callable[[Path], AbstractContextManager[Running]]] = {"Oxigraph": oxigraph}
    if shutil.which("virtuoso-t"):
        servers["Virtuoso"] = partial(virtuoso, sql='GRANT SPARQL_UPDATE TO "SPARQL";')
    lines = [HEADER]
    for size in SIZES:
        for name, start in servers.items():
            with tempfile.TemporaryDirectory() as folder, start(Path(folder)) as server:
                for job, work in _jobs(server.url, Path(folder), size):
                    before = time.process_time(), server.cpu_seconds()
                    result = work()
                    spent = time.process_time() - before[0], server.cpu_seconds() - before[1]
                    lines.append((name, f"{size:,}", job, *(f"{x:.2f}" for x in spent), result()))
    return lines


def _table(size: int, seed: int) -> pl.DataFrame:
    random = np.random.default_rng(seed)
    columns = {name: random.normal(size=size) for name in INPUTS}
    return pl.DataFrame(columns | {"y": random.choice(["yes", "no"], size)})


def _jobs(
    url: str, folder: Path, size: int
) -> Iterator[tuple[str, Callable[[], Callable[[], str]]]]:
    """Each job gives what checks its result, which is not timed."""
    kb, table, endpoint = KnowledgeBase(folder / "kb"), _table(size, 0), Endpoint(url)
    kb.record("rows", table, target="y")
    recorded = set(table["a"])

    def publish() -> Callable[[], str]:
        [result] = kb.publish(url, with_experience=True)
        return lambda: f"{result.triples_sent:,} triples sent"

    def judged(values: list[str]) -> str:
        return f"{len(values):,} rows, {sum(float(x) in recorded for x in values):,} exact"

    def fetch() -> Callable[[], str]:
        cells = RemoteGraph(url, entity_query("other", QUERY)).found.columns["a"]
        return lambda: judged([node.value for node in terms_of(cells).values()])

    def fetch_plainly() -> Callable[[], str]:
        client = SPARQLWrapper(url, returnFormat=JSON)
        client.setOnlyConneg(True)
        client.setQuery(QUERY)
        rows = client.queryAndConvert()["results"]["bindings"]
        return lambda: judged([row["a"]["value"] for row in rows])

    def publish_plainly() -> Callable[[], str]:
        """In requests of the same size as ours; one request for all is too much for Virtuoso."""
        store = SPARQLUpdateStore(url, url.replace("/query", "/update"))
        graph, rest = rdflib.Graph(store, identifier=PLAIN), iter(triples)
        while some := list(islice(rest, REQUEST_TRIPLES)):
            store.addN((*triple, graph) for triple in some)
        return lambda: f"{endpoint.count('', f'GRAPH <{PLAIN}> {{ ?s ?p ?o }}'):,} triples sent"

    yield "publish", publish
    yield "fetch", fetch
    yield "fetch, one SPARQLWrapper query", fetch_plainly
    # The peer is given its triples ready made.
    kb.export("rows", folder / "rows.nt", with_experience=True)
    whole = rdflib.Graph().parse(folder / "rows.nt")
    rows = whole.subjects(rdflib.RDF.type, rdflib.URIRef(f"{NK}Experience"))
    triples = [triple for row in rows for triple in whole.triples((row, None, None))]
    kb.record("rows", _table(size // 100, 1))
    yield "publish again, with 1% more rows", publish
    yield "publish, rdflib's SPARQLUpdateStore", publish_plainly
