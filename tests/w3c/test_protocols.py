"""The W3C tests of the SPARQL Protocol and the Graph Store Protocol."""

import re
from http import HTTPStatus
from urllib.parse import quote, urlencode

import pyoxigraph as ox
import pytest

from tests.w3c.suites import FOLDER, entries, graph

PROTOCOL = entries("protocol/manifest.ttl")
GRAPH_STORE = entries("graph-store-protocol/manifest.ttl")
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="the W3C suites are absent")


def test_none_is_missing():
    assert (len(PROTOCOL), len(GRAPH_STORE)) == (34, 13)


@pytest.mark.parametrize("test", PROTOCOL + GRAPH_STORE, ids=lambda test: test.local)
def test_exchange(endpoint, test):
    for data in test.all("graphData"):
        headers = {"Content-Type": "application/n-triples"} | endpoint.bearer
        target = "/data?" + urlencode({"graph": data.label})
        assert endpoint.request("PUT", target, data.graph.path.read_bytes(), headers).status == 201
    location = ""
    for request in test.action.requests:
        target = re.sub("^/gsp", "/data", re.sub("^/sparql/", "/sparql", str(request.absolutePath)))
        target = target.replace("$LOCATION$", quote(location))
        headers = fields(request) | endpoint.bearer | {"Host": str(test.action.connectionAuthority)}
        body = request.body and str(request.body.chars).encode(str(request.body.characterEncoding))
        reply = endpoint.request(str(request.methodName), target, body, headers)
        location = reply.headers.get("Location", location)
        check(reply, request.resp)


def fields(message):
    return {str(field.fieldName): str(field.fieldValue) for field in message.headers or ()}


def check(reply, expected):
    names = {f"StatusCode{reply.status // 100}xx", HTTPStatus(reply.status).phrase.replace(" ", "")}
    assert names & {status.local for status in expected.all("expectedStatus")}, reply
    assert {name: reply.headers[name] for name in fields(expected)} == fields(expected)
    media_type, form = reply.headers.get_content_type(), str(expected.expectedFormat or "")
    if form == "RDF" or expected.body:
        found = graph(ox.parse(reply.text, ox.RdfFormat.from_media_type(media_type)))
        if expected.body:
            assert found == graph(ox.parse(str(expected.body.chars), ox.RdfFormat.TURTLE))
    elif form:
        found = ox.parse_query_results(
            reply.text, ox.QueryResultsFormat.from_media_type(media_type)
        )
        assert isinstance(found, ox.QueryBoolean if form == "boolean" else ox.QuerySolutions)
        if expected.expectedBoolean:
            assert str(bool(found)).lower() == str(expected.expectedBoolean)
