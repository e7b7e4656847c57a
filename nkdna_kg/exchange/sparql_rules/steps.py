"""Expressions, and the BINDs that a query computes them in."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count

from pyoxigraph import Literal

from nkdna_kg.model.graph_source import CASE

MISSING = '"INF"^^<http://www.w3.org/2001/XMLSchema#double>'
TRUE, FALSE = "(1 = 1)", "(1 = 0)"
_VARIABLE = re.compile(r'"(?:[^"\\]|\\.)*"|<http[^>]*>|(\?\w+)')
# Virtuoso copies a BIND into each of its uses, except across a SELECT DISTINCT.
_COPIED_CODE = 600
# It also limits the code of one SELECT. A test is cut into parts well below that.
_EXPRESSION_CODE, SELECT_CODE = 800, 3_000
_LISTED = 8


@dataclass(frozen=True)
class _Step:
    expression: str
    level: int
    size: int


class Steps:
    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {f"?{name}" for name in taken}
        self._steps: dict[str, _Step] = {}
        self._names: dict[str, str] = {}
        self._filled: Counter[int] = Counter()

    def fresh(self, hint: str) -> str:
        """A variable that no other has the name of."""
        stem, number = "?" + (re.sub("[^A-Za-z0-9]+", "_", hint)[:24].strip("_") or "x"), 1
        while (name := f"{stem}_{number}") in self._taken:
            number += 1
        self._taken.add(name)
        return name

    def bind(self, expression: str, hint: str = "step", first: bool = False) -> str:
        """With `first`, in the innermost SELECT, even if that is full."""
        if re.fullmatch(r"\?\w+", expression):
            return expression
        if expression not in self._names:
            used = [self._steps[name] for name in _variables(expression) if name in self._steps]
            level = max((step.level for step in used), default=0)
            own = code_size(expression)
            copied = sum(step.size for step in used if step.level == level)
            if copied > _COPIED_CODE:
                level, copied = level + 1, 0
            while not first and 0 < self._filled[level] > SELECT_CODE - own - copied:
                level, copied = level + 1, 0
            self._filled[level] += own + copied
            self._names[expression] = name = self.fresh(hint)
            self._steps[name] = _Step(expression, level, own + copied)
        return self._names[expression]

    def flag(self, test: str, hint: str = "part") -> str:
        """The same test, worked out once."""
        return f"({self.bind(f'IF({test}, 1, 0)', hint)} = 1)"

    def every(self, tests: Iterable[str]) -> str:
        return self._in_parts(list(tests), every, self.flag)

    def some(self, tests: Iterable[str]) -> str:
        return self._in_parts(list(tests), some, self.flag)

    def count(self, tests: Iterable[str]) -> str:
        return self._in_parts([*map(one_if, tests)], partial(joined, "+", empty="0e0"), self.bind)

    @staticmethod
    def _in_parts(
        parts: list[str], join: Callable[[list[str]], str], name: Callable[[str], str]
    ) -> str:
        """Any number of parts, as one expression of bounded size."""
        while len(runs := in_runs(parts)) > 1:
            parts = [name(join(parts[run])) for run in runs]
        whole = join(parts)
        return name(whole) if code_size(whole) > _EXPRESSION_CODE else whole

    def group(self, cases: str, given: Iterable[str], results: Sequence[str]) -> str:
        """A pattern that extends each row of `cases`, which binds `given`, with `results`."""
        last = max(self._steps[name].level for name in results if name in self._steps)
        # The last level at which each variable is needed.
        until = dict.fromkeys(results, last)
        for name, step in reversed(self._steps.items()):
            for used in _variables(step.expression) if name in until else ():
                until[used] = max(until.get(used, 0), step.level)
        text, bound = cases, list(given)
        for level in range(last + 1):
            for name, step in self._steps.items():
                if step.level == level and name in until:
                    text += f"BIND({step.expression} AS {name})\n"
                    bound.append(name)
            if level < last:
                kept = " ".join(name for name in bound if until.get(name, 0) > level)
                text = f"{{ SELECT DISTINCT ?{CASE} {kept} WHERE {{\n{text}}} }}\n"
        return text


def _variables(expression: str) -> list[str]:
    return [name for name in _VARIABLE.findall(expression) if name]


def in_runs(parts: Sequence[str], most: int = _EXPRESSION_CODE) -> list[slice]:
    """Cuts expressions into runs of at least two, with about so much code."""
    starts, size = [0], 0
    for at, part in enumerate(parts):
        size += code_size(part)
        if size > most and at - starts[-1] > 1:
            starts, size = [*starts, at], code_size(part)
    return list(map(slice, starts, [*starts[1:], len(parts)]))


def number(value: float) -> str:
    text = repr(float(value) + 0.0).removesuffix(".0")
    text = text if "e" in text else f"{text}e0"
    return f"({text})" if value < 0 else text


def quoted(text: str) -> str:
    return str(Literal(text))


def joined(mark: str, parts: Sequence[str], empty: str) -> str:
    return f"({f' {mark} '.join(parts)})" if len(parts) > 1 else parts[0] if parts else empty


def every(parts: Iterable[str]) -> str:
    return joined("&&", [part for part in dict.fromkeys(parts) if part != TRUE], TRUE)


def some(parts: Iterable[str]) -> str:
    return joined("||", [part for part in dict.fromkeys(parts) if part != FALSE], FALSE)


def negated(test: str) -> str:
    return {TRUE: FALSE, FALSE: TRUE}.get(test, f"(!{test})")


def one_if(test: str) -> str:
    return f"IF({test}, 1e0, 0e0)"


def is_known(value: str) -> str:
    """Whether a number is finite. NaN equals anything on Virtuoso, and is an error on Oxigraph."""
    return f"COALESCE(ABS({value}) < 1.79e308, false)"


def compared(left: str, op: str, right: float | str) -> str:
    """By the difference, since Virtuoso takes numbers that are close for equal."""
    other = right if isinstance(right, str) else number(right)
    return f"({left if right == 0 else f'({left} - {other})'} {op} 0e0)"


def code_size(expression: str) -> int:
    return len(_VARIABLE.sub("?v", expression))


def among(text: str, options: Iterable[str]) -> str:
    """Whether a bound string is one of these."""
    options = list(dict.fromkeys(options))
    # Virtuoso's = fails beyond ASCII, and Oxigraph recurses for each member of an IN.
    if len(options) <= _LISTED and all(map(str.isascii, options)):
        listed = ", ".join(map(quoted, options))
        if len(options) > 1:
            return f"({text} IN ({listed}))"
        return f"({text} = {listed})" if options else FALSE
    whole = "".join(options)
    mark = next(mark for mark in ("|" + "~" * n + "^" for n in count()) if mark not in whole)
    listed = quoted(mark.join(["", *options, ""]))
    found = f'CONTAINS({listed}, CONCAT("{mark}", {text}, "{mark}"))'
    return f'({found} && !CONTAINS({text}, "{mark}"))'
