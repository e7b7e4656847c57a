"""Running one function over many items, in this process or on a Ray cluster."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TypeVar

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")


def mapped(
    job: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item], ray: str | None
) -> Iterator[Result]:
    """`job(shared, item)` for each item, lazily and in order; with an address, on that cluster.

    A job may run twice there, so its result must follow from its arguments alone.
    """
    if ray is None:
        return map(partial(job, shared), items)
    from nkdna_kg.api.engines.ray_connection import connect

    connect(ray)
    from nkdna_kg.api.engines.ray_tasks import results

    return results(job, shared, items, ray)
