"""A Gymnasium wrapper that records whatever agent acts through it."""

import multiprocessing
import signal
import sys
import threading
from multiprocessing.util import Finalize
from typing import Any, SupportsFloat

import gymnasium
import numpy as np

from nkdna_kg.api.agent_steps import joined, stored_draft, with_steps, world_of
from nkdna_kg.api.recording import Draft
from nkdna_kg.api.retention import keeping
from nkdna_kg.learn.settings import Acting
from nkdna_kg.learn.spaces import MASK, checked_mask, require_discrete, steps_of
from nkdna_kg.learn.worlds import masks_of
from nkdna_kg.model.errors import InputError, NkdnaError
from nkdna_kg.model.experience import Indices, Mask
from nkdna_kg.model.notes import note
from nkdna_kg.store.changes import SetDomain
from nkdna_kg.store.repository import Repository

# Bounds the memory that uncommitted steps take.
_MOST_VALUES = 4_000_000
_STARTED = -1


class Recorder(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Commits on `close`, at the end of a `with` block or of the process, and in a long run."""

    def __init__(
        self, repository: Repository, name: str, acting: Acting, keep_latest: int | None
    ) -> None:
        world = world_of(acting.env)
        environment = world.environment
        require_discrete(environment, "recording")
        super().__init__(world.walker.env)
        self._repository, self._name, self._acting = repository, name, acting
        self._environment, self._keep_latest = environment, keep_latest
        # So that a domain which does not fit is refused before any step is taken.
        self._joined(stored_draft(repository.current(), name))
        self._flattened, self._masks = environment.flattened, masks_of(self.env)
        self._single = environment.acted.kind == "Discrete"
        # One flat list of plain numbers is the quickest to fill, and to turn into an array. Each
        # observation is followed by the reward, the ending and the action that led to it.
        self._values: list[Any] = []
        self._start = [0, _STARTED, *[0] * len(environment.acted.lows)]
        self._width = len(environment.starts) + len(self._start)
        # The masks, by their observation's place among the others.
        self._offers: dict[int, Mask] = {}
        self._at_exit: Finalize | None = None

    @property
    def spec(self) -> Any:  # type: ignore[override]
        """The environment's own, since Gymnasium could not make this wrapper from a spec."""
        return self.env.spec

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        mask_values = len(self._offers) * (self._environment.action_count or 0)
        if len(self._values) + mask_values > _MOST_VALUES:
            self.flush()
        if not (self._at_exit and self._at_exit.still_active()):
            # Unlike atexit, this runs in a worker process too, and never in a forked copy.
            self._at_exit = Finalize(None, self._flush_at_exit, exitpriority=0)
            _exit_when_terminated()
        observation, info = self.env.reset(seed=seed, options=options)
        self._values += self._flattened(observation) + self._start
        self._note_mask(info)
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        values = self._values
        if not values:
            raise InputError("call reset on the recorder before step")
        result = self.env.step(action)
        row = self._flattened(result[0])
        if self._single:
            row += (float(result[1]), result[2], int(action))
        else:
            row += (float(result[1]), result[2], *np.ravel(action).tolist())
        # All at once, so that an interruption leaves no half step.
        values += row
        if (self._masks or MASK in result[4]) and not result[2]:
            self._note_mask(result[4])
        return result

    def flush(self) -> int:
        """Commit the steps taken since the last commit, and return how many."""
        environment, width = self._environment, len(self._environment.starts)
        if len(self._values) % self._width:
            raise InputError("an observation or an action had another size than its space")
        table = np.fromiter(self._values, float, len(self._values)).reshape(-1, self._width)
        rows = np.flatnonzero(table[:, width + 1] != _STARTED)
        if not len(rows):
            return 0
        after, rewards, ends, actions = np.split(table[rows], [width, width + 1, width + 2], axis=1)
        seen, ended, masks = table[rows - 1, :width], ends[:, 0] != 0, self._masks_around(rows)
        steps = steps_of(environment, seen, actions, rewards[:, 0], after, ended, masks)

        def write() -> None:
            base = self._repository.current()
            draft = with_steps(self._joined(stored_draft(base, self._name)), steps)
            message = f"record {len(steps)} rows in {self._name}"
            self._repository.commit(base, message, [SetDomain(draft.knowledge, draft.rows)])

        self._repository.retrying(write)
        self._values = table[-1, :width].tolist() + self._start
        last = self._offers.get(len(table) - 1)
        self._offers = {} if last is None else {0: last}
        return len(steps)

    def close(self) -> None:
        try:
            self.flush()
            if self._at_exit:
                self._at_exit.cancel()
        finally:
            super().close()

    def _joined(self, draft: Draft | None) -> Draft:
        return keeping(
            joined(draft, self._name, self._environment, self._acting), self._keep_latest
        )

    def _note_mask(self, info: dict[str, Any]) -> None:
        mask = self._masks() if self._masks else info.get(MASK)
        if mask is not None:
            at = len(self._values) // self._width - 1
            self._offers[at] = checked_mask(mask, self._environment)

    def _masks_around(self, rows: Indices) -> Mask | None:
        if not self._offers:
            return None
        count = self._environment.action_count or 0
        offers = np.ones((len(self._values) // self._width, count), bool)
        offers[list(self._offers)] = list(self._offers.values())
        return np.stack([offers[rows - 1], offers[rows]], axis=1)

    def _flush_at_exit(self) -> None:
        try:
            self.flush()
        except NkdnaError as error:
            note(f"The last steps of {self._name} could not be recorded: {error}")


def _exit_when_terminated() -> None:
    """A vector environment that is never closed ends its workers by SIGTERM."""
    if (
        multiprocessing.current_process().daemon
        and threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    ):
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
