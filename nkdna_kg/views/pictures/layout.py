"""Places for the nodes of a small graph, in units of one edge's length."""

from collections.abc import Mapping, Sequence

import numpy as np

from nkdna_kg.model.experience import Floats

_DIRECTIONS = {
    **dict.fromkeys(("up", "north"), (0, -1)),
    **dict.fromkeys(("down", "south"), (0, 1)),
    **dict.fromkeys(("left", "west"), (-1, 0)),
    **dict.fromkeys(("right", "east"), (1, 0)),
}
_ROUNDS = 80

# The names of the moves that lead from one node to another.
Edges = Mapping[tuple[int, int], Sequence[str]]


def places(count: int, edges: Edges) -> Floats:
    """Of shape (count, 2), with no negative coordinate."""
    if not edges:
        found = np.stack(np.divmod(np.arange(count), int(np.ceil(count**0.5)) + 1)[::-1], 1) * 1.0
    elif (grid := _by_direction(count, edges)) is not None:
        found = grid
    else:
        found = _by_distance(count, edges)
    return np.asarray(found - found.min(axis=0))


def _by_direction(count: int, edges: Edges) -> Floats | None:
    """A grid, if the moves are named after directions and give each node a cell of its own."""
    offsets: list[list[tuple[int, int, int]]] = [[] for _ in range(count)]
    for (start, end), moves in edges.items():
        if (direction := _DIRECTIONS.get(moves[0].lower())) is not None:
            offsets[start].append((end, *direction))
            offsets[end].append((start, -direction[0], -direction[1]))
    cells, waiting = {0: (0, 0)}, [0]
    for node in waiting:
        for other, right, down in offsets[node]:
            if other not in cells:
                cells[other] = cells[node][0] + right, cells[node][1] + down
                waiting.append(other)
    if len(set(cells.values())) < count:
        return None
    return np.array([cells[node] for node in range(count)], float)


def _by_distance(count: int, edges: Edges) -> Floats:
    """Stress majorization (Gansner et al. 2004), from classical scaling of the graph distances."""
    apart = np.where(np.eye(count), 0, np.inf)
    for start, end in edges:
        apart[start, end] = apart[end, start] = 1
    for via in range(count):
        apart = np.minimum(apart, apart[:, via, None] + apart[via])
    apart[np.isinf(apart)] = apart[np.isfinite(apart)].max() + 1
    centring = np.eye(count) - 1 / count
    values, vectors = np.linalg.eigh(-centring @ apart**2 @ centring / 2)
    found = vectors[:, :-3:-1] * np.sqrt(np.abs(values[:-3:-1]))
    # Nodes with the same neighbours would start, and stay, at one place.
    found += np.random.default_rng(0).normal(0, 0.05, found.shape)
    weights = (1 - np.eye(count)) / np.maximum(apart, 1) ** 2
    inverse = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights)
    for _ in range(_ROUNDS):
        gaps = found[:, None] - found
        pulls = weights * apart / (np.linalg.norm(gaps, axis=2) + 1e-9)
        found = inverse @ (pulls[..., None] * gaps).sum(axis=1)
    return np.asarray(found)
