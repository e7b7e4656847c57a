"""Labels for names that Protégé's expression editor would print and then fail to read back."""

import itertools
import re

from pyoxigraph import NamedNode

from nkdna_kg.exchange.owl.terms import FOLDERS, KINDS, Names, classed
from nkdna_kg.extract.merging import key_of
from nkdna_kg.model.knowledge import Knowledge

# Protégé puts a label in quotes only if it has one of these.
_QUOTED = re.compile(r"[ \\,<>=^@{}\[\]()]")
# Without quotes, these start a comment, a SWRL variable, an operator or a quoted name.
_MISREAD = re.compile(r"[#*?]|^(?:not|inverse|'.*')$", re.IGNORECASE)
_BREAKS = re.compile(r"[\t\n\r]+")


class Labels:
    """`of` has the label of each part that cannot go by its name, and `names` is the way back."""

    def __init__(self, knowledge: Knowledge, names: Names) -> None:
        variables = (*knowledge.inputs, knowledge.outcome)
        properties = [(names.variable(v.name), v.name, "variable") for v in variables]
        properties += [(names.variable(f.name), f.name, "function") for f in knowledge.functions]
        classes = [
            (names.of(type(line), key_of(line)), key_of(line), KINDS[type(line)])
            for line in classed(knowledge)
        ]
        classes += [(node, name, "outcome") for name, node in names.outcomes(knowledge).items()]
        ours = {"Case", *FOLDERS.values()}
        self._taken = ours | {name for _, name, _ in (*properties, *classes)}
        self.of: dict[NamedNode, str] = {}
        self.names: dict[str, str] = {}
        for node, name, kind in properties:
            if not _is_readable(name):
                self._add(node, name, kind)
        # Of two classes with one label, the editor takes either.
        for node, name, kind in classes:
            if name in ours or not _is_readable(name):
                self._add(node, name, kind)
            ours.add(name)

    def _add(self, node: NamedNode, name: str, kind: str) -> None:
        line = _BREAKS.sub(" ", name)
        numbered = (f"{line} ({kind} {number})" for number in itertools.count(2))
        labels = itertools.chain([line, f"{line} ({kind})"], numbered)
        label = next(each for each in labels if each not in self._taken)
        self._taken.add(label)
        self.of[node], self.names[label] = label, name


def _is_readable(name: str) -> bool:
    return not _BREAKS.search(name) and bool(_QUOTED.search(name) or not _MISREAD.search(name))
