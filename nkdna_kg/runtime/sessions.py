"""onnxruntime, with bounds on the time and memory that a stranger's graph can take."""

import os
import re
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, wait
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any
from weakref import WeakSet

from nkdna_kg.model import limits
from nkdna_kg.model.errors import InputError, ValidationError
from nkdna_kg.model.network import Array, OperatorGraph, Signature
from nkdna_kg.runtime.onnx_bytes import model_bytes
from nkdna_kg.runtime.workload import workload_of

_PROVIDERS = ["CPUExecutionProvider"]
_LOADED_AT_ONCE_BYTES = 2**16
_FOLDED_BYTES = "optimization.constant_folding_max_output_size_in_bytes"
_SOURCE_PLACE = re.compile(r"\[ONNXRuntimeError\] : \d+ : \w+ : |/\S+\.(?:cc|h):\d+ [^(]*\([^)]*\)")
_left_running = WeakSet[Future[list[Array]]]()


class RunError(InputError):
    """The network fails on what it was given."""


class Session:
    """Raises ValidationError for a graph that does not load.

    `model` is the graph's own file, where that is to run and not what is made of it.
    """

    def __init__(
        self, graph: OperatorGraph, inputs: int = 0, outputs: int = 0, model: bytes | None = None
    ) -> None:
        self._graph, self._workload = graph, workload_of(graph)
        # The shapes of inputs on which a run has ended in time, and so need not be timed again.
        self._timely: set[tuple[int, ...]] = set()
        self._overdue: Future[list[Array]] | None = None
        inner = list(graph.nested())[1:]
        self._may_loop = bool(inner)
        if not all(part.operators for part in inner):
            raise ValidationError("the network has a loop or branch without an operator")
        large = [x for x in graph.tensors if len(x.data) > _LOADED_AT_ONCE_BYTES]
        if model or not (large and graph.inputs):
            self._session = self._loaded(model or model_bytes(graph, inputs, outputs))
            return
        # Types and shapes can be checked without the weights, which only a run needs.
        ports = (Signature(x.name, x.element_type, tuple(map(str, x.shape))) for x in large)
        small = tuple(x for x in graph.tensors if len(x.data) <= _LOADED_AT_ONCE_BYTES)
        bare = replace(graph, tensors=small, inputs=(*graph.inputs, *ports))
        self._loaded(model_bytes(bare), optimised=False)

    @cached_property
    def _session(self) -> Any:
        return self._loaded(model_bytes(self._graph))

    def _loaded(self, model: bytes, *, optimised: bool = True) -> Any:
        runtime = _onnxruntime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        options.add_session_config_entry("session.use_env_allocators", "1")
        # What is worked out while loading is kept beside the working memory, so it has its share.
        share = limits.NETWORK_WORKING_BYTES // max(len(self._graph.operators), 1)
        options.add_session_config_entry(_FOLDED_BYTES, str(share))
        # A run is stopped between operators, so those of a loop may not be optimised away.
        if self._may_loop or not optimised:
            options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
        # Loading cannot be stopped, so heavy work on the weights alone is left to the run.
        skipped = [] if self._workload.foldable else ["ConstantFolding"]
        try:
            # Its fallback would print to standard output, and load again with every optimiser.
            return runtime.InferenceSession(
                model, options, _PROVIDERS, disabled_optimizers=skipped, enable_fallback=0
            )
        # onnxruntime's errors have no base class of their own.
        except Exception as error:
            raise ValidationError(f"the network does not run: {_cause(error)}") from None

    def run(self, names: Sequence[str], feed: Mapping[str, Array], turns: int = 1) -> list[Array]:
        """A batch may take several `turns` of the time that a run has, unless the graph loops."""
        session = self._session
        # A plain loop, since every single decision comes through here.
        shapes: tuple[int, ...] = ()
        for values in feed.values():
            shapes += values.shape
        results: list[Array] | None
        try:
            if shapes in self._timely:
                return session.run(names, feed)  # type: ignore[no-any-return]
            seconds = self._seconds(turns)
            results = self._within(seconds, partial(session.run, names, feed))
        except Exception as error:
            raise RunError(f"the network does not run: {_cause(error)}") from None
        if results is None:
            what = "has a loop that did not end" if self._may_loop else "did not answer"
            why = "" if self._may_loop else "; it asks for far more work than its size suggests"
            raise ValidationError(f"the network {what} in {round(seconds, 1):g} seconds{why}")
        if self._workload.steady:
            self._timely.add(shapes)
        return results

    def _seconds(self, turns: int) -> float:
        if self._may_loop:
            return limits.NETWORK_SECONDS
        more = limits.NETWORK_WEIGHTS_SECONDS * self._workload.weight_bytes / 2**20
        return turns * (limits.NETWORK_SECONDS + more)

    def _within(self, seconds: float, run: Callable[[Any], list[Array]]) -> list[Array] | None:
        """None if it takes longer.

        onnxruntime stops only between operators, and one alone can take hours. So the run has a
        thread of its own, which is left to finish its operator.
        """
        options, outcome = _onnxruntime().RunOptions(), Future[list[Array]]()
        overdue, end = self._overdue, time.process_time() + seconds

        def work() -> None:
            try:
                # Or else a graph that is asked again and again would take every core.
                while overdue and not overdue.done() and not options.terminate:
                    wait([overdue], seconds)
                outcome.set_result(run(options))
            except Exception as error:
                outcome.set_exception(error)

        try:
            threading.Thread(target=work, daemon=True).start()
        # Python 3.12 starts none in an exit handler, which is where a recorder commits.
        except RuntimeError:
            work()
        try:
            # By the processor's clock, so that a busy or sleeping machine refuses nothing.
            while not outcome.done() and (left := end - time.process_time()) > 0:
                wait([outcome], left)
            if outcome.done():
                return outcome.result()
            if not overdue or overdue.done():
                self._overdue = outcome
                _left_running.add(outcome)
            return None
        finally:
            options.terminate = True
            # A thread that comes back from onnxruntime while Python exits aborts the process.
            wait([outcome], limits.NETWORK_SECONDS / 5)


def has_runaway() -> bool:
    """Whether an operator is still at work, though its time is up."""
    return not all(outcome.done() for outcome in _left_running)


@cache
def _onnxruntime() -> Any:
    # onnxruntime reports usage to its makers unless this is set before it loads.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime as runtime

    runtime.disable_telemetry_events()
    arena = runtime.OrtAllocatorType.ORT_ARENA_ALLOCATOR
    memory = runtime.OrtMemoryInfo("Cpu", arena, 0, runtime.OrtMemType.DEFAULT)
    bound = runtime.OrtArenaCfg(limits.NETWORK_WORKING_BYTES, -1, -1, -1)
    runtime.create_and_register_allocator(memory, bound)
    return runtime


def _cause(error: Exception) -> str:
    return " ".join(_SOURCE_PLACE.sub("", str(error)).split())[:400]
