"""The stored form of the theory that a network started from."""

from nkdna_kg.model.theory import Clause
from nkdna_kg.rdf.fields import Kind, Name, One
from nkdna_kg.rdf.kinds import Flag
from nkdna_kg.rdf.literals import NUMBER

CLAUSE = Kind(
    "nk:TheoryClause",
    Clause,
    name=Name(),
    text=One("nk:clauseText"),
    fixed=Flag("nk:fixed"),
    initial_weight=One("nk:initialWeight", NUMBER, optional=True),
    trained_weight=One("nk:trainedWeight", NUMBER, optional=True),
)
