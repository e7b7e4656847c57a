"""SWRL rules about one case, read as conditions."""

from typing import NamedTuple

from pyoxigraph import Literal

from nkdna_kg.exchange.owl.axioms import Document
from nkdna_kg.exchange.owl.conditions_in import ExpressionReader, compared
from nkdna_kg.exchange.owl.swrl_out import BUILT_INS
from nkdna_kg.exchange.owl.terms import swrl
from nkdna_kg.model.conditions import Comparison, Condition, Operator, all_of
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.variables import Variable
from nkdna_kg.rdf.triples import Term
from nkdna_kg.rdf.vocabulary import TYPE

_OPERATORS: dict[Term, Operator] = {built_in: op for op, built_in in BUILT_INS.items()}
_MIRRORED: dict[Operator, Operator] = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


class Atom(NamedTuple):
    kind: str
    predicate: Term
    arguments: list[Term]


def atoms(document: Document, rule: Term, side: str) -> list[Atom]:
    return [_atom(document, node) for node in document.items(document.one(rule, swrl(side)))]


def swrl_text(document: Document, rule: Term) -> str:
    """The rule as the editor shows it, to name one that has no label."""

    def argument(node: Term) -> str:
        return node.value if isinstance(node, Literal) else f"?{document.name(node)}"

    return " -> ".join(
        " ^ ".join(
            f"{document.name(atom.predicate)}({', '.join(map(argument, atom.arguments))})"
            for atom in atoms(document, rule, side)
        )
        for side in ("body", "head")
    )[:300]


def swrl_condition(document: Document, reader: ExpressionReader, rule: Term) -> Condition:
    body, head = atoms(document, rule, "body"), atoms(document, rule, "head")
    about = {a.arguments[0] for a in (*body, *head) if a.kind in ("class", "property")}
    if len(about) != 1 or not document.has(next(iter(about)), TYPE, swrl("Variable")):
        raise InputError("it must be about one case, with the same variable for it in every atom")
    parts: list[Condition] = []
    bound: dict[Term, Variable] = {}
    for kind, predicate, arguments in body:
        if kind == "class":
            parts.append(reader.condition(predicate))
        elif kind == "property":
            variable, value = reader.variable(predicate), arguments[1]
            if isinstance(value, Literal):
                parts.append(compared(variable, "=", value))
            elif bound.setdefault(value, variable) != variable:
                raise InputError(_two_variables(bound[value], variable))
    tests = [atom for atom in body if atom.kind not in ("class", "property")]
    parts += [_test(document, reader, atom, bound) for atom in tests]
    tested = {argument for atom in tests for argument in atom.arguments}
    parts += [Comparison(v.name, "present") for node, v in bound.items() if node not in tested]
    return all_of(parts)


def _test(
    document: Document, reader: ExpressionReader, atom: Atom, bound: dict[Term, Variable]
) -> Condition:
    name, arguments = document.name(atom.predicate), atom.arguments
    if atom.kind == "range" and arguments[0] in bound:
        return reader.within(bound[arguments[0]], atom.predicate)
    if atom.predicate not in _OPERATORS or len(arguments) != 2:
        raise InputError(
            f"{name} cannot be run; a rule can use the six swrlb comparisons, and a function can "
            "do its arithmetic"
        )
    op, (left, right) = _OPERATORS[atom.predicate], arguments
    if left in bound and right in bound:
        raise InputError(_two_variables(bound[left], bound[right]))
    if right in bound:
        op, left, right = _MIRRORED.get(op, op), right, left
    if left not in bound or not isinstance(right, Literal):
        raise InputError(f"{name} must compare a variable's value with a constant")
    return compared(bound[left], op, right)


def _two_variables(one: Variable, other: Variable) -> str:
    return (
        f"it compares {one.name} with {other.name}; define their difference as a function, and "
        "compare that with 0"
    )


def _atom(document: Document, node: Term) -> Atom:
    def required(part: str) -> Term:
        if (value := document.one(node, swrl(part))) is None:
            raise InputError(f"a SWRL atom lacks swrl:{part}")
        return value

    if built_in := document.one(node, swrl("builtin")):
        return Atom("built-in", built_in, document.items(required("arguments")))
    for kind, part in (("class", "classPredicate"), ("range", "dataRange")):
        if predicate := document.one(node, swrl(part)):
            return Atom(kind, predicate, [required("argument1")])
    pair = [required("argument1"), required("argument2")]
    if predicate := document.one(node, swrl("propertyPredicate")):
        return Atom("property", predicate, pair)
    return Atom("identity", next(iter(document.peek(node, TYPE)), node), pair)
