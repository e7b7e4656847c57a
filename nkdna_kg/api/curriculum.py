"""What a user can say about the skills to teach."""

from collections.abc import Callable, Sequence
from typing import Any

from nkdna_kg.model.reading import Reading


class Curriculum(Reading, total=False):
    """docs/skills.md describes each. Those of `Reading` are for files of tasks and states."""

    teacher: Callable[[Any, Any], Any] | None
    batched: bool | None
    policies: Any
    states: Any
    env: Any
    observations: str | Sequence[str] | None
    actions: str | Sequence[str] | None
    bounds: Any
    layers: int | Sequence[int] | None
    dimensions: int | None
    seed: int
