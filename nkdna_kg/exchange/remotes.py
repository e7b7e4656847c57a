"""Opening another knowledge base: a folder, a prefix on S3, or a hub."""

import os
import re

from nkdna_kg.exchange.hub_client import HubClient
from nkdna_kg.model.errors import InputError
from nkdna_kg.store.locations import location
from nkdna_kg.store.repository import Repository

PathLike = str | os.PathLike[str]
_BARE_ADDRESS = re.compile(r"[\w.-]{2,}:[0-9]{1,5}/?")


def open_remote(remote: PathLike, token_file: PathLike | None = None) -> Repository | HubClient:
    """Makes no request, and creates nothing."""
    text = os.fspath(remote)
    if text.lstrip().lower().startswith(("http://", "https://")):
        return HubClient(text, token_file)
    if not text.strip():
        raise InputError("name the remote: a folder, s3://BUCKET/PREFIX, or a hub's http address")
    if _BARE_ADDRESS.fullmatch(text):
        raise InputError(f"write a hub as http://{text}, or a folder of that name as ./{text}")
    if token_file is not None:
        raise InputError("--token-file is for a hub, whose address starts with http")
    return Repository(location(text))
