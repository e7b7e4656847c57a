"""What a user says about a domain and its variables, as lines of the rule language."""

from dataclasses import dataclass
from typing import ClassVar, TypeAlias


@dataclass(frozen=True)
class Profile:
    """How much a variable counts, and whether the one who decides controls it."""

    name: str
    weight: float = 1.0
    priority: float = 1.0
    internal: bool = False


@dataclass(frozen=True)
class Topic:
    """The category of decision that makes a domain a chromosome."""

    # Statements are merged by name. No variable can have this one.
    name: ClassVar[str] = "nk:category"
    area: str | None = None
    subarea: str | None = None
    subjects: frozenset[str] = frozenset()


Description: TypeAlias = Profile | Topic
