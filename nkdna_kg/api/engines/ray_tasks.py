"""Jobs as Ray tasks. All that a job needs travels with it."""

import hashlib
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from importlib.metadata import version
from itertools import islice
from typing import Any

import numpy as np
import ray
from ray import cloudpickle
from ray.exceptions import RayError, RayTaskError

from nkdna_kg.model import limits
from nkdna_kg.model.errors import InputError, NkdnaError
from nkdna_kg.model.notes import note

_AHEAD_PER_CPU = 2
_SAME_PACKAGES = "; every node needs the same packages as this machine"
# In a worker: what the latest tasks shared, so that a network is loaded once.
_opened: dict[str, Any] = {}
_RELEASE = version("nkdna-kg")


def results(
    job: Callable[[Any, Any], Any], shared: Any, items: Iterable[Any], address: str
) -> Iterator[Any]:
    try:
        data = cloudpickle.dumps((job, shared))  # type: ignore[no-untyped-call]
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(f"the work cannot be sent to the Ray cluster: {error}") from None
    task = ray.remote(max_retries=limits.CLUSTER_RETRIES)(_run)
    waiting, running = iter(items), deque[Any]()
    try:
        # Workers on one node see an array without copying it.
        name, sent = hashlib.sha256(data).hexdigest(), ray.put(np.frombuffer(data, np.uint8))
        if not _cpus():
            note(f"Waiting for the Ray cluster at {address} to get a node with a CPU.")
        while True:
            # A cluster may grow or shrink meanwhile.
            room = max(_AHEAD_PER_CPU * max(_cpus(), 1) - len(running), 0)
            running += (task.remote(_RELEASE, name, sent, item) for item in islice(waiting, room))
            if not running:
                return
            result = ray.get(running.popleft())
            if isinstance(result, NkdnaError):
                raise result
            yield pickle.loads(result)
    except RayError as error:
        raise NkdnaError(f"the Ray cluster at {address} failed: {_cause(error)}") from None
    finally:
        for unwanted in running:
            with suppress(Exception):
                ray.cancel(unwanted)


def _run(release: str, name: str, sent: Any, item: Any) -> bytes | NkdnaError:
    if release != _RELEASE:
        return InputError(f"a Ray worker has nkdna_kg {_RELEASE}, and needs {release} as here")
    try:
        if name not in _opened:
            _opened.clear()
            _opened[name] = pickle.loads(sent)
        job, shared = _opened[name]
        # As bytes, since arrays that Ray unpacks are read-only and hold on to its memory.
        return pickle.dumps(job(shared, item))
    except NkdnaError as error:
        lacking = isinstance(error.__cause__, ModuleNotFoundError)
        return InputError(f"{error}{_SAME_PACKAGES}") if lacking else error


def _cpus() -> int:
    return int(ray.cluster_resources().get("CPU", 0))


def _cause(error: RayError) -> str:
    if not isinstance(error, RayTaskError):
        return f"{' '.join(str(error).split())[:300]} ({type(error).__name__})"
    last = str(error.cause).strip().rpartition("\n")[2]
    hint = _SAME_PACKAGES * ("No module named" in str(error))
    return f"a worker raised {type(error.cause).__name__}: {last}{hint}"
