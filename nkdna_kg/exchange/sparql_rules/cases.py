"""Where a query finds its cases, and their values as numbers and strings."""

from collections.abc import Iterable

from nkdna_kg.exchange.endpoints.ledger import LEDGER, STATE, UNFINISHED
from nkdna_kg.exchange.sparql_rules.steps import (
    MISSING,
    Steps,
    among,
    compared,
    every,
    is_known,
    negated,
    one_if,
    some,
)
from nkdna_kg.model.dates import MILLISECONDS_A_DAY
from nkdna_kg.model.graph_source import CASE
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.variables import (
    MISSING_MARKS,
    MISSING_NUMBER_MARKS,
    CategoryVariable,
    DateVariable,
    NumberVariable,
)
from nkdna_kg.rdf.vocabulary import PREFIXES, domain_iri, part_iri, term
from nkdna_kg.runtime.cases import takes_truths
from nkdna_kg.sparql.entity_query import check_source, entity_query
from nkdna_kg.sparql.subqueries import Subquery, subquery

_DOUBLE, _FLOAT = (f"<{PREFIXES['xsd']}{name}>" for name in ("double", "float"))
_ZONE = "(Z|[+-][0-9][0-9]:[0-9][0-9])?"
_TIME = "(T[0-9][0-9]:[0-9][0-9]:[0-9][0-9]([.][0-9]+)?)?"
_ISO_DATE = f"^[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]{_TIME}{_ZONE}$"


class Experiences:
    """Published rows. A variable is fetched only once something asks for its `value`."""

    frame = Subquery("")

    def __init__(self, knowledge: Knowledge, taken: Iterable[str] = ()) -> None:
        self.knowledge, self.steps = knowledge, Steps(taken)
        self.given: dict[str, str] = {}
        # What a case has to meet for its values to be read as they would be here.
        self.checks: list[str] = []
        self._values: dict[str, str] = {}

    def value(self, name: str) -> str:
        """A variable with a double, which for a date is its days, or with a category's text."""
        if name not in self._values:
            variable = self.knowledge.variables[name]
            given = self._given(name)
            if isinstance(variable, CategoryVariable):
                value = self._category(variable, given)
            else:
                value = (self._days if isinstance(variable, DateVariable) else self._number)(
                    variable, given
                )
            self._values[name] = self.steps.bind(value, name)
        return self._values[name]

    def is_one_of(self, name: str, labels: Iterable[str]) -> str:
        return among(self.value(name), labels)

    def lacks(self, name: str) -> str:
        """Whether a value is missing, which takes less than reading it."""
        return f'(COALESCE(STR({self._given(name)}), "") = "")'

    def row_key(self) -> list[str]:
        """The variables that keep apart the rows of a case that has several."""
        return []

    def pattern(self) -> str:
        name = self.knowledge.name
        values = "".join(
            f"  OPTIONAL {{ ?{CASE} {part_iri(name, 'variable', variable)} {given} }}\n"
            for variable, given in self.given.items()
        )
        return (
            f"GRAPH ?graph {{\n  ?{CASE} a {term('nk:Experience')} ;"
            f" {term('nk:inDomain')} <{domain_iri(name)}> .\n{values}}}\n"
        )

    def guard(self) -> str:
        """Half of a publish gives no answer at all."""
        state = f'<{domain_iri(self.knowledge.name)}> {STATE} "{UNFINISHED}"'
        return f"  FILTER NOT EXISTS {{ GRAPH {LEDGER} {{ {state} }} }}\n"

    def _given(self, name: str) -> str:
        if name not in self.given:
            self.given[name] = self.steps.fresh(name)
        return self.given[name]

    def _category(self, variable: CategoryVariable, given: str) -> str:
        return f'COALESCE(STR({given}), "")'

    def _number(self, variable: NumberVariable, given: str) -> str:
        return given

    def _days(self, variable: NumberVariable, given: str) -> str:
        """From the text, since engines differ on dates beside times, and on absent zones."""
        bind = self.steps.bind
        is_date = self.steps.flag(f'REGEX(COALESCE(STR({given}), ""), "{_ISO_DATE}")', "is_date")
        text = bind(f'IF({is_date}, STR({given}), "1970-01-01")', "date")
        time = bind(f'IF(CONTAINS({text}, "T"), STRAFTER({text}, "T"), "00:00:00")', "time")
        zone = f"SUBSTR({time}, STRLEN({time}) - 4)"
        sign = f'IF(CONTAINS({time}, "+"), 1e0, IF(CONTAINS({time}, "-"), -1e0, 0e0))'
        fraction = f'CONCAT(REPLACE(STRAFTER({time}, "."), "[Z+-].*$", ""), "000")'

        def digits(of: str, start: int, count: int = 2) -> str:
            return f"{_DOUBLE}(SUBSTR({of}, {start}, {count}))"

        ahead = f"IF({sign} = 0e0, 0e0, {sign} * ({digits(zone, 1)} * 60e0 + {digits(zone, 4)}))"
        minutes = f"(({digits(time, 1)} * 60e0 + {digits(time, 4)}) - {ahead})"
        clock = f"(({minutes} * 60e0 + {digits(time, 7)}) * 1000e0 + {digits(fraction, 1, 3)})"
        # Years that begin in March end with their leap day.
        month = bind(digits(text, 6), "month")
        year = bind(f"{digits(text, 1, 4)} - {one_if(f'{month} < 3e0')}", "year")
        leaps = f"((FLOOR({year} / 4e0) - FLOOR({year} / 100e0)) + FLOOR({year} / 400e0))"
        before = f"FLOOR((153e0 * ({month} + IF({month} < 3e0, 9e0, -3e0)) + 2e0) / 5e0)"
        day = f"((365e0 * {year} + {leaps} + {before} + {digits(text, 9)}) - 719469e0)"
        days = f"({day} * {MILLISECONDS_A_DAY}e0 + {clock}) / {MILLISECONDS_A_DAY}e0"
        return f"IF({is_date}, {days}, {MISSING})"


class Entities(Experiences):
    """What the domain's own query finds, in whichever datatypes the user's graph has."""

    def __init__(self, knowledge: Knowledge) -> None:
        assert knowledge.source is not None
        check_source(knowledge)
        self.query = entity_query(knowledge.name, knowledge.source.query)
        super().__init__(knowledge, self.query.columns)
        self.frame, self._source = subquery(self.query.text), knowledge.source

    def is_one_of(self, name: str, labels: Iterable[str]) -> str:
        return among(self.value(name), self._spellings(name, labels))

    def lacks(self, name: str) -> str:
        variable = self.knowledge.variables[name]
        marks = MISSING_NUMBER_MARKS
        if isinstance(variable, CategoryVariable):
            marks = frozenset(mark for mark in MISSING_MARKS if variable.find(mark) is None)
        return self._is_marked(self._given(name), marks)

    def row_key(self) -> list[str]:
        texts = ', "|", '.join(f'COALESCE(STR({given}), "")' for given in self.given.values())
        return [self.steps.bind(f"CONCAT({texts})", "row", first=True)] if texts else []

    def pattern(self) -> str:
        renamed = " ".join(f"(?{name} AS {given})" for name, given in self.given.items())
        return f"{{ SELECT DISTINCT ?{CASE} {renamed} WHERE {self.frame.group} }}\n"

    def guard(self) -> str:
        return ""

    def _folds(self, name: str) -> bool:
        """`Own` is `own`, unless the variable has both."""
        variable = self.knowledge.variables[name]
        assert isinstance(variable, CategoryVariable)
        return len(set(map(str.lower, variable.categories))) == len(variable.categories)

    def _spellings(self, name: str, labels: Iterable[str]) -> list[str]:
        wanted = dict.fromkeys(labels)
        iris = {i: label for i, label in self._source.labels_of(name).items() if label in wanted}
        # Not every engine folds the letters beyond ASCII.
        texts = [
            spelling
            for label in wanted
            for spelling in (
                (label.lower(), _ascii_lower(label)) if self._folds(name) else (label,)
            )
        ]
        return [*iris, *texts]

    def _category(self, variable: CategoryVariable, given: str) -> str:
        name, text = variable.name, self._text(given)
        folded = f"LCASE({text})" if self._folds(name) else text
        key = self.steps.bind(f'COALESCE(IF(isIRI({given}), {text}, {folded}), "")', name)
        known = among(key, self._spellings(name, variable.categories))
        value = self.steps.bind(f'IF({known}, {key}, "")', name)
        self._check(given, f'({value} != "")', MISSING_MARKS)
        return value

    def _number(self, variable: NumberVariable, given: str) -> str:
        bind, name = self.steps.bind, variable.name
        wide = bind(f"COALESCE({_DOUBLE}({given}), {MISSING})", name)
        # An xsd:float counts as its shortest text. Virtuoso's STR is longer, so try six digits.
        scales = "".join(f"IF(ABS({wide}) < 1e{n}, 1e{6 - n}, " for n in range(-3, 6))
        scale = bind(f"{scales}1e0{')' * 9}", "scale")
        short = bind(f"FLOOR({wide} * {scale} + 0.5e0) / {scale}", "short")
        is_short = compared(f"{_DOUBLE}({_FLOAT}({short}))", "=", wide)
        as_float = f"IF({is_short}, {short}, {_DOUBLE}(STR({given})))"
        value = bind(f"IF(COALESCE(DATATYPE({given}) = {_FLOAT}, false), {as_float}, {wide})", name)
        fits = is_known(value)
        if not takes_truths(variable):
            fits = every([fits, negated(among(self._text(given), ("true", "false")))])
        value = bind(f"IF({fits}, {value}, {MISSING})", name)
        self._check(given, is_known(value), MISSING_NUMBER_MARKS)
        return value

    def _days(self, variable: NumberVariable, given: str) -> str:
        days = self.steps.bind(super()._days(variable, given), variable.name)
        self._check(given, is_known(days), MISSING_NUMBER_MARKS)
        return days

    def _text(self, given: str) -> str:
        return self.steps.bind(
            f'COALESCE(STR({given}), IF(isBlank({given}), "_:", ""), "")', "text"
        )

    def _check(self, given: str, is_read: str, marks: frozenset[str]) -> None:
        """A value that cannot be read is no missing one, so its entity gets no decision."""
        self.checks.append(some([is_read, self._is_marked(given, marks)]))

    def _is_marked(self, given: str, marks: frozenset[str]) -> str:
        return among(f"LCASE({self._text(given)})", sorted(filter(str.isascii, marks)))


def _ascii_lower(label: str) -> str:
    return label.encode().lower().decode()
