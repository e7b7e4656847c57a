"""A hub as one end of a transfer. server/transfer.py has the routes that answer."""

import json
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

from nkdna_kg.exchange.hub_client import HubClient
from nkdna_kg.exchange.offers import Landed, Offer, WithheldError, packed, texts_in, unpacked
from nkdna_kg.model import limits
from nkdna_kg.model.errors import InputError
from nkdna_kg.store.forgotten import ForgottenError
from nkdna_kg.store.incoming import Parcel
from nkdna_kg.store.log import Head
from nkdna_kg.store.objects import FORMAT, check_format
from nkdna_kg.store.versions import HASH


class HubRemote:
    def __init__(self, client: HubClient) -> None:
        self._client = client

    def heads(self) -> dict[str, Head]:
        match self._client.json("GET", "/hub/heads"):
            case {"format": found, "heads": dict() as heads}:
                check_format(found, f"the hub {self._client.url}")
                return {key: Head(*self._pair(head)) for key, head in heads.items()}
            case {"format": int() as found} if found > FORMAT:
                check_format(found, f"the hub {self._client.url}")
        raise self._client.not_a_hub()

    def offer(self, key: str, at: str | None, known: Sequence[str], with_rows: bool) -> Offer:
        asked = {"at": [] if at is None else [at], "known": known}
        reply = self._client.json("POST", _path("offer", key, with_rows), asked)
        if isinstance(reply, dict) and "withheld" in reply:
            raise WithheldError(self._client.shown(str(reply["withheld"])))
        offer = Offer.from_json(reply)
        by_hash = at and len(at) >= 12
        if offer.version.key != key or (by_hash and not offer.version.hash.startswith(at or "")):
            raise InputError(f"{self._client.url} offers another version than was asked for")
        return offer

    def send(self, key: str, version: str, names: Sequence[str], with_rows: bool) -> Parcel:
        asked = json.dumps({"at": [version], "names": names}).encode()
        return unpacked(self._client.request("POST", _path("fetch", key, with_rows), asked))

    def wanted(self, offer: Offer) -> list[str]:
        path = _path("wanted", offer.version.key)
        reply = self._client.json("POST", path, {"offers": [offer.to_json()]})
        if isinstance(reply, dict) and "forgotten" in reply:
            raise ForgottenError(self._client.shown(str(reply["forgotten"])))
        return texts_in(reply, "names")

    def receive(self, key: str, parcel: Parcel) -> None:
        if len(body := packed(parcel)) > limits.TRANSFER_BYTES:
            raise InputError(f"a hub takes no object of over {limits.TRANSFER_BYTES:,} bytes")
        self._client.request("POST", _path("store", key), body)

    def accept(self, offers: Sequence[Offer], drop_rows: bool = False) -> list[Landed]:
        told = {"offers": [offer.to_json() for offer in offers]}
        path = _path("accept", offers[0].version.key) + "&drop=yes" * drop_rows
        match self._client.json("POST", path, told):
            case {"landed": list() as landed} if len(landed) == len(offers):
                return list(map(self._landed, landed))
        raise self._client.not_a_hub()

    def _landed(self, value: Any) -> Landed:
        shown = self._client.shown
        match value:
            case [str() as version, str() as result, *notes] if HASH.fullmatch(version):
                return Landed(shown(result), version, [shown(str(each)) for each in notes])
        raise self._client.not_a_hub()

    def _pair(self, value: Any) -> tuple[str, Any]:
        match value:
            case [str() as version, str() | None as other] if HASH.fullmatch(version):
                return version, other
        raise self._client.not_a_hub()


def _path(step: str, key: str, with_rows: bool = False) -> str:
    return f"/hub/{step}?{urlencode({'key': key} | ({'rows': 'yes'} if with_rows else {}))}"
