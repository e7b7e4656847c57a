"""The self-check: a converted network has to answer as its source does."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from nkdna_kg.exchange.networks.source import Conversion, first_line
from nkdna_kg.model.errors import InputError, ValidationError
from nkdna_kg.model.experience import Floats
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.network import Array, Network
from nkdna_kg.model.variables import label_text
from nkdna_kg.runtime.feeding import Batch, Feeder
from nkdna_kg.runtime.sessions import RunError, Session

# Of the largest output. Two libraries add the same float32 numbers in different orders.
TOLERANCE = 1e-3
_ONE_AT_A_TIME = 2
# Without one of these, a graph can only hide a missing value, as a ReLU can, and not handle it.
_FOR_GAPS = ("Imputer", "IsNaN", "TreeEnsemble", "LabelEncoder", "OneHotEncoder")


class MismatchError(InputError):
    """A conversion that another may do better than."""


class Comparison:
    """`prepare` does to a batch what the network does before the source's own operators."""

    def __init__(
        self,
        knowledge: Knowledge,
        network: Network,
        conversion: Conversion,
        prepare: Callable[[Batch], Batch],
    ) -> None:
        self._knowledge, self._conversion, self._prepare = knowledge, conversion, prepare
        self.network = network

    @cached_property
    def _session(self) -> Session:
        try:
            return Session(self.network.graph)
        except ValidationError as error:
            raise MismatchError(str(error)) from None

    @cached_property
    def _file(self) -> Session | None:
        file = self._conversion.file
        return Session(self._conversion.graph, model=file()) if file else None

    def _feed(self, cases: Floats) -> Batch:
        return Feeder(self._knowledge, self.network, self._session).feed(cases, scaling=0)

    def check(self, cases: Floats) -> Batch:
        """On the cases together and one at a time. Gives our outputs, or raises MismatchError."""
        batch = self._feed(cases)
        rows = range(min(len(cases), _ONE_AT_A_TIME))
        singles = [{name: values[[row]] for name, values in batch.items()} for row in rows]
        alone = [self._theirs(single) for single in singles]
        try:
            together = self._theirs(batch)
        except RunError:
            if not self._file:
                raise
            # The file claims to take any number of cases, but one size is frozen into it.
            self.network = replace(self.network, batch_size=1)
            together = self._theirs(batch)
        for row, theirs in enumerate(alone):
            if _differs({name: x[[row]] for name, x in together.items()}, theirs, together):
                raise InputError(
                    "its answer for a case changes from run to run or with the other cases in a "
                    "batch; it must read cases along its first axis, and not be random"
                )
        results = []
        for given, theirs in zip([batch, *singles], [together, *alone], strict=True):
            try:
                results.append(self._ours(given))
                fault = _differs(results[-1], theirs, together)
            except RunError as error:
                fault = str(error)
            if fault:
                count = len(next(iter(given.values())))
                raise MismatchError(f"its ONNX form fails on a batch of {count}: {fault}")
        return results[0]

    def takes_missing(self, cases: Floats, place: int) -> bool:
        """Whether the source answers without this input, and the network does as well."""
        kinds = {each.op_type for part in self.network.graph.nested() for each in part.operators}
        if not any(kind.startswith(_FOR_GAPS) for kind in kinds):
            return False
        lacking = cases.copy()
        lacking[:, place] = np.nan
        try:
            batch = self._feed(lacking)
            theirs = self._theirs(batch)
            finite = all(np.isfinite(x).all() for x in theirs.values() if x.dtype.kind == "f")
            return finite and not _differs(self._ours(batch), theirs, theirs)
        except ValidationError:
            raise
        except InputError:
            return False

    def _ours(self, batch: Batch, session: Session | None = None) -> Batch:
        ports = self.network.graph.outputs
        results = Feeder(self._knowledge, self.network, session or self._session).run(batch, ports)
        return {port.name: values for port, values in zip(ports, results, strict=True)}

    def _theirs(self, batch: Batch) -> Batch:
        if self._conversion.run is None:
            return self._ours(self._prepare(batch), self._file)
        try:
            return self._conversion.run(self._prepare(batch))
        except Exception as error:
            raise RunError(f"it fails on these cases itself: {first_line(error)}") from None


def _differs(ours: Batch, theirs: Batch, scale: Batch) -> str | None:
    for name, wanted in theirs.items():
        got = ours[name]
        if got.size != wanted.size:
            return f"{name} has the shape {got.shape}, not {wanted.shape}"
        got = got.reshape(wanted.shape)
        if got.dtype.kind != "f":
            if _spelt(got) != _spelt(wanted):
                return f"{name} has other labels"
            continue
        largest = np.abs(scale[name][np.isfinite(scale[name])]).max(initial=0.0)
        allowed = (TOLERANCE * float(largest) + 1e-6) * (10 if got.dtype == np.float16 else 1)
        if not np.allclose(got, wanted, rtol=0, atol=allowed, equal_nan=True):
            return f"{name} is off by {np.abs(got - wanted).max():.3g}"
    return None


def _spelt(labels: Array) -> list[str]:
    return [label_text(int(x) if isinstance(x, bool) else x) for x in labels.ravel().tolist()]
