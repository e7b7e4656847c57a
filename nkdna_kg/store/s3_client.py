"""An S3 client from the AWS environment variables, and its failures in plain words."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta

from obstore.exceptions import BaseError, PermissionDeniedError, UnauthenticatedError
from obstore.store import S3Store

from nkdna_kg.model import limits
from nkdna_kg.model.errors import InputError, StoreError

Environment = Mapping[str, str]

_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
# The client passes over one of a pair that comes without the other.
_OTHER_CREDENTIALS = (
    ("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"),
    ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",),
    ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
    ("AWS_METADATA_ENDPOINT",),
)
_ENDPOINTS = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
_PORT = r"\d{1,4}|[0-5]\d{4}|6[0-4]\d{3}|65[0-4]\d\d|655[0-2]\d|6553[0-5]"
_FORMS = (
    (
        _ENDPOINTS,
        rf"https?://([\w.-]+|\[[0-9a-fA-F:]+\])(:({_PORT}))?(/[\w./-]*)?",
        "an address without keys in it, such as https://s3.example.org or http://127.0.0.1:8333",
    ),
    (
        (*_KEYS, "AWS_SESSION_TOKEN", "AWS_TOKEN"),
        r"([!-~]([ -~]*[!-~])?)?",
        "ASCII, with no space or line break at its ends",
    ),
    (("AWS_REGION", "AWS_DEFAULT_REGION"), r"[\w-]+", "a region's name, such as eu-west-1"),
)
_OTHER_REGION = "the bucket is in another region; set AWS_REGION"
_MEANINGS = {
    "NoSuchBucket": "there is no such bucket; create it first",
    "InvalidAccessKeyId": "the server does not know AWS_ACCESS_KEY_ID",
    "SignatureDoesNotMatch": "AWS_SECRET_ACCESS_KEY does not go with AWS_ACCESS_KEY_ID",
    "ExpiredToken": "AWS_SESSION_TOKEN has expired",
    "AccessDenied": "access is denied; check the keys, and their rights in that bucket",
    "AuthorizationHeaderMalformed": _OTHER_REGION,
    "PermanentRedirect": _OTHER_REGION,
    "NotImplemented": "the server lacks conditional writes (If-None-Match)",
}
# The process in which the client has started its threads.
_started_in: int | None = None


def connect(url: str, environment: Environment, *, patient: bool = False) -> S3Store:
    """Makes no request."""
    check_settings(url, environment)
    bucket, _, prefix = url.removeprefix("s3://").partition("/")
    silence = limits.S3_TRANSFER_SECONDS if patient else limits.S3_SILENCE_SECONDS
    # Left to itself, the client takes whichever of two synonyms comes last in the environment.
    endpoint = _endpoint(environment)
    try:
        return S3Store(
            bucket,
            prefix=prefix or None,
            config={"endpoint": endpoint} if endpoint else None,
            conditional_put="etag",
            # Not every server has DeleteObjects, and the client hides the cause of its refusals.
            disable_bulk_delete=True,
            client_options={
                "allow_http": (endpoint or "").startswith("http://"),
                "connect_timeout": timedelta(seconds=4),
                "read_timeout": timedelta(seconds=silence),
                "timeout": timedelta(seconds=limits.S3_TRANSFER_SECONDS),
            },
            retry_config={"max_retries": 4, "retry_timeout": timedelta(seconds=5)},
        )
    except (BaseError, ValueError) as error:
        fault = str(error).partition("\n")[0]
        raise InputError(f"the AWS variables do not suit {url}: {fault}") from None


def check_settings(url: str, environment: Environment) -> None:
    """The client panics on a malformed value, and without keys waits for a cloud's metadata."""
    sources = (_KEYS, *_OTHER_CREDENTIALS)
    begun = [names for names in sources if environment.get(names[0])] or [_KEYS]
    lacking = min(
        ([name for name in names if not environment.get(name)] for names in begun), key=len
    )
    public = environment.get("AWS_SKIP_SIGNATURE", "").lower() in ("true", "1")
    if lacking and not public:
        raise InputError(
            f"{url} needs {' and '.join(lacking)}; "
            "docs/clusters.md shows how to use a profile, a role or a public bucket"
        )
    for names, pattern, expected in _FORMS:
        for name in names:
            if name in environment and not re.fullmatch(pattern, environment[name], re.ASCII):
                raise InputError(f"{name} must be {expected}")


def check_process(url: str) -> None:
    """A fork lacks the client's threads. Its request never ends, and can stall the parent's."""
    global _started_in
    _started_in = _started_in or os.getpid()
    if _started_in != os.getpid():
        raise StoreError(
            f"cannot reach {url} from a fork of a process that has used S3; "
            "start this one by multiprocessing's method spawn or forkserver"
        )


def cause(error: Exception, environment: Environment) -> str:
    """Never the server's own text, in which S3 repeats keys and session tokens."""
    text, server = str(error), _endpoint(environment) or "Amazon S3"
    status = re.search(r"status code: (\d{3})", text)
    if found := re.search(r"<Code>(\w{1,60})</Code>", text):
        return _MEANINGS.get(found[1], f"{server} answered {found[1]}")
    if isinstance(error, PermissionDeniedError | UnauthenticatedError):
        return _MEANINGS["AccessDenied"]
    if status:
        return f"{server} answered with status {status[1]}"
    # The text has the address in it too, so a single word would prove nothing.
    if "redirect without LOCATION" in text:
        return _OTHER_REGION
    if "InvalidCertificate(" in text:
        return f"the certificate of {server} is not trusted; SSL_CERT_FILE names your own authority"
    if "HTTP error" in text:
        return f"{server} does not answer"
    return f"{server} does not answer as S3 does"


@contextmanager
def failures(failure: str, environment: Environment, advice: str = "") -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError, ValueError) as error:
        raise StoreError(f"{failure}: {cause(error, environment)}{advice}") from None


def _endpoint(environment: Environment) -> str | None:
    return next(filter(None, map(environment.get, _ENDPOINTS)), None)
