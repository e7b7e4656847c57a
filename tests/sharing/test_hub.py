"""The hub's routes, for callers with few rights and for senders whose offers are wrong."""

import os
import threading
from contextlib import closing
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from nkdna_kg import (
    ConflictError,
    ForgottenError,
    InputError,
    KnowledgeBase,
    RemoteError,
    ValidationError,
)
from nkdna_kg.exchange.hub_client import HubClient
from nkdna_kg.exchange.hub_remote import HubRemote
from nkdna_kg.exchange.offers import Offer
from nkdna_kg.model.rights import ForbiddenError
from nkdna_kg.store.batches import Batches
from nkdna_kg.store.changes import SetDomain
from nkdna_kg.store.incoming import rows_name
from nkdna_kg.store.objects import digest
from nkdna_kg.store.repository import Repository
from nkdna_kg.store.versions import Version
from tests.forgetting.traces import table
from tests.handmade import grid_rows, linear_network, shop, stock, store
from tests.support import files_of


@pytest.fixture
def with_rights(hub, name, monkeypatch):
    """Gives the hub as someone sees it who has a new token."""
    clients = []

    def connect(**rights):
        secret = hub.kb.tokens.create(f"{name}-{len(clients)}", **rights)
        monkeypatch.setenv("NKDNA_HUB_TOKEN", secret)
        clients.append(HubClient(hub.base))
        return HubRemote(clients[-1])

    yield connect
    for client in clients:
        client.close()


@pytest.fixture(scope="module")
def secret(hub):
    """The version of a domain with a large tensor and rows."""
    store(hub.kb, replace(shop("secret"), network=linear_network(2**21)), {"b": grid_rows()})
    return Repository(hub.kb.path).contents.version(hub.kb["secret"].version)


def test_each_step_needs_its_right(a, b, hub, name, secret, with_rights, tmp_path, monkeypatch):
    with pytest.raises(ForbiddenError, match="it needs a token"):
        b.pull(hub.base)
    with_rights(write=name)
    stock(a, name).push(hub.base, with_experience=True)
    assert hub.kb[name].experience_count == 300
    with pytest.raises(ForbiddenError, match="may not read the rows"):
        b.pull(hub.base, with_experience=True)
    a.add_rules(name, "IF x = 1 THEN maybe")
    a.push(hub.base)
    assert hub.kb[name].experience_count == 300
    with_rights(read=name)
    token = os.environ["NKDNA_HUB_TOKEN"]
    monkeypatch.delenv("NKDNA_HUB_TOKEN")
    (file := tmp_path / "token").write_text(f"\ufeff{token}\r\n")
    assert [each.name for each in b.pull(hub.base + "/sparql", token_file=file)] == [name]
    b.add_rules(name, "IF x = 2 THEN maybe")
    with pytest.raises(ForbiddenError):
        b.push(hub.base, token_file=file)
    assert token not in hub.log.read_text()


def test_no_object_is_given_by_its_hash(a, hub, name, secret, with_rights):
    remote, key = with_rights(write=name, rows=name), f"domain/{name}"
    own = stock(a, name).push(hub.base)[0].version
    for part in (secret.triples, *secret.tensors, rows_name("b")):
        with pytest.raises(InputError, match="is no part of"):
            remote.send(key, own, [part], True)
    with pytest.raises(InputError, match="has had no version"):
        remote.send(key, secret.hash, [secret.triples], True)
    with pytest.raises(ForbiddenError):
        remote.send("domain/secret", secret.hash, [secret.triples], False)


def test_naming_a_hash_does_not_make_an_object_ones_own(hub, name, secret, with_rights):
    remote, key = with_rights(write=name), f"domain/{name}"
    version, objects = SetDomain(replace(shop(name), network=linear_network(2**21))).packed()
    assert version.tensors == secret.tensors
    assert remote.wanted(Offer((version,))) == [version.triples, *version.tensors]
    remote.receive(key, {version.triples: objects[version.triples]})
    with pytest.raises(ConflictError, match="has not arrived"):
        remote.accept([Offer((version,))])
    remote.receive(key, objects)
    with pytest.raises(ValidationError, match="lacks a version that it names"):
        remote.accept([Offer((replace(version, parents=(secret.hash,)),))])
    forged = replace(secret, name=name)
    remote.receive(key, objects)
    child = replace(version, parents=(forged.hash,))
    remote.accept([Offer((child, forged))])
    with pytest.raises(InputError, match="has had no version"):
        remote.send(key, forged.hash, [secret.triples], False)


def test_what_is_sent_is_validated_before_it_counts(hub, name, with_rights, tmp_path):
    remote, key = with_rights(write=name), f"domain/{name}"
    version, objects = SetDomain(shop(name)).packed()
    text = objects[version.triples]
    with pytest.raises(ValidationError, match="is not its hash"):
        remote.receive(key, {version.triples: text + b" "})
    with pytest.raises(ValidationError, match="is not its hash"):
        remote.receive(key, {f"../{digest(text)}": text})
    for wrong in (b"not triples", text.replace(b'"deep blue"', b'"red"'), b"\xff"):
        remote.receive(key, {digest(wrong): wrong})
        with pytest.raises(InputError, match=f"domain {name}"):
            remote.accept([Offer((Version("domain", name, digest(wrong)),))])
    batches = Batches(Repository(tmp_path / "rows").folder)
    far = replace(grid_rows(), inputs=grid_rows().inputs * [2, 1, 1])
    for rows in (batches.objects.get(batches.write_rows(shop(), far)), b"not Parquet"):
        remote.receive(key, objects | {f"{rows_name('b')}.{digest(rows)}": rows})
        with pytest.raises(InputError, match="batch b"):
            remote.accept([Offer((version,), batches=("b",))])
    assert name not in KnowledgeBase(hub.kb.path)
    assert digest(b"not triples") not in {path.name for path in hub.kb.path.rglob("*")}


def test_a_version_must_fit_the_rows_that_the_hub_holds(a, b, on_hub, name):
    stock(a, name).push(on_hub, name, with_experience=True)
    b.pull(on_hub, name)
    known = b[name].knowledge
    store(b, replace(known, inputs=(replace(known.inputs[0], high=8.0), *known.inputs[1:])))
    with pytest.raises(ValidationError, match="does not fit batch b, whose rows"):
        b.push(on_hub, name)


def test_a_push_that_the_rights_refuse_leaves_nothing_on_the_hub(a, hub, name, with_rights):
    with_rights(write=name)
    stock(a, name).push(hub.base, with_experience=True)
    before = files_of(hub.kb)
    a.forget(name, where="x = 1")
    with pytest.raises(ForbiddenError, match="only a token with the right to its rows"):
        a.push(hub.base, with_experience=True, drop_rows=True)
    assert files_of(hub.kb) == before


def test_a_token_follows_no_redirect_and_is_not_repeated(b, monkeypatch):
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(307)
            self.send_header("Location", f"/elsewhere/{self.headers['Authorization'][7:]}")
            self.end_headers()

        def log_message(self, *_):
            pass

    monkeypatch.setenv("NKDNA_HUB_TOKEN", "a-token-of-my-own")
    with closing((server := HTTPServer(("127.0.0.1", 0), Handler)).socket):
        (thread := threading.Thread(target=server.handle_request)).start()
        with pytest.raises(RemoteError, match="redirects to /elsewhere/TOKEN, and no redirect"):
            b.pull(f"http://127.0.0.1:{server.server_port}")
        thread.join()
    assert asked == ["/hub/heads"]


def test_nothing_is_sent_to_a_hub_that_would_lose_forgotten_rows(
    a, hub, name, with_rights, monkeypatch
):
    with_rights(write=name, rows=name)
    stock(a, name).push(hub.base, with_experience=True)
    gone = a.forget(name, where="x = 1").rows
    with monkeypatch.context() as patch:
        patch.delattr(HubRemote, "receive")
        with pytest.raises(ConflictError, match=f"still has {gone} rows"):
            a.push(hub.base, with_experience=True)
    a.push(hub.base, drop_rows=True)
    assert hub.kb[name].experience_count == 300 - gone


def test_a_domain_that_a_hub_has_forgotten_is_skipped_and_its_new_one_is_not_merged(
    a, b, hub, on_hub, name
):
    for kb, domain in ((a, name), (a, f"{name}x"), (b, name)):
        kb.record(domain, table(planted=False), target="ok")
        kb.add_rules(domain, "ELSE no")
    a.push(on_hub, name)
    hub.kb.forget(name)
    assert [each.result for each in a.push(on_hub)] == ["skipped", "added"]
    b.push(on_hub)
    with pytest.raises(ForgottenError, match="is a new one"):
        a.pull(on_hub, name)
