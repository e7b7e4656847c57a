"""A Kohonen map: a grid of cells, each with a prototype, on which like cases lie close."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from nkdna_kg.model.derivation import Derivation
from nkdna_kg.model.errors import ValidationError
from nkdna_kg.model.network import Tensor
from nkdna_kg.model.variables import CategoryVariable, Value, Variable


@dataclass(frozen=True)
class Feature:
    """A coordinate of the prototypes: (value - `centre`) * `scale`.

    For a category the value is 1 if the case has `label`, and else 0.
    """

    variable: str
    label: str | None
    centre: float
    scale: float


@dataclass(frozen=True)
class Cell:
    """`size` counts the rows that were nearest to it. `answer` has `share` of the vote there."""

    row: int
    column: int
    size: int
    answer: Value | None = None
    share: float | None = None

    @property
    def name(self) -> str:
        return f"r{self.row}c{self.column}"


@dataclass(frozen=True)
class KohonenMap:
    """`cells` go row by row, and `prototypes` has shape (cells, features).

    In a domain that has no target, the map is not `labelled`, and the outcome is a case's cell.
    """

    cells: tuple[Cell, ...]
    features: tuple[Feature, ...]
    prototypes: Tensor
    labelled: bool
    derivation: Derivation | None = None

    def __str__(self) -> str:
        return "a map of {} x {} cells".format(*self.shape)

    @property
    def shape(self) -> tuple[int, int]:
        return self.cells[-1].row, self.cells[-1].column

    def neighbours(self, cell: Cell) -> Iterator[Cell]:
        """The up to eight cells around one."""
        rows, columns = self.shape
        for row in range(max(cell.row - 1, 1), min(cell.row + 1, rows) + 1):
            for column in range(max(cell.column - 1, 1), min(cell.column + 1, columns) + 1):
                if (row, column) != (cell.row, cell.column):
                    yield self.cells[(row - 1) * columns + column - 1]

    def check(self, inputs: Mapping[str, Variable]) -> None:
        rows, columns = self.shape
        places = [(cell.row - 1, cell.column - 1) for cell in self.cells]
        if rows * columns != len(places) or places != [
            divmod(place, columns) for place in range(len(places))
        ]:
            raise ValidationError("its cells do not fill a grid, row by row")
        if self.prototypes.shape != (len(self.cells), len(self.features)):
            raise ValidationError("it needs a prototype with every feature for each cell")
        for feature in self.features:
            variable = inputs.get(feature.variable)
            labels = variable.codes if isinstance(variable, CategoryVariable) else (None,)
            if variable is None or feature.label not in labels:
                raise ValidationError(
                    f"it needs {feature.variable} as it was; `learn` can change a variable"
                )
