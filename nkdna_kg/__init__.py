"""What a network has learned, as knowledge that people can read, query, correct and share."""

from nkdna_kg.api.domain import Domain
from nkdna_kg.api.importing import Imported
from nkdna_kg.api.knowledge_base import KnowledgeBase
from nkdna_kg.api.rules import Rules
from nkdna_kg.model.decision import Decision, Explanation, Prognosis, SimilarExperience
from nkdna_kg.model.errors import (
    ConflictError,
    InputError,
    NkdnaError,
    QueryError,
    StoreError,
    UnknownNameError,
    ValidationError,
)
from nkdna_kg.runtime.decisions import Decisions
from nkdna_kg.sparql.results import Results, Row

__all__ = [
    "ConflictError",
    "Decision",
    "Decisions",
    "Domain",
    "Explanation",
    "Imported",
    "InputError",
    "KnowledgeBase",
    "NkdnaError",
    "Prognosis",
    "QueryError",
    "Results",
    "Row",
    "Rules",
    "SimilarExperience",
    "StoreError",
    "UnknownNameError",
    "ValidationError",
]
