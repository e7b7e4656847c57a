"""A Gymnasium wrapper that records whatever agent acts through it."""

from typing import Any, SupportsFloat

import gymnasium
import numpy as np

from nkdna_kg.api.agent_steps import joined, stored_draft, with_steps, world_of
from nkdna_kg.api.recording import Draft
from nkdna_kg.api.retention import keeping
from nkdna_kg.learn.settings import Acting
from nkdna_kg.learn.spaces import MASK, masks_by_state, require_discrete, steps_of
from nkdna_kg.learn.worlds import masks_of
from nkdna_kg.model.errors import InputError
from nkdna_kg.store.changes import SetDomain
from nkdna_kg.store.repository import Repository

# Bounds the memory that uncommitted steps take.
_MOST_VALUES = 4_000_000
_STARTED = -1


class Recorder(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Commits on `close`, at the end of a `with` block, and by itself during a very long run."""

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
        self._has_states = all(environment.categories)
        self._single = environment.acted.kind == "Discrete"
        # One flat list of plain numbers is the quickest to fill, and to turn into an array. Each
        # observation is followed by the reward, the ending and the action that led to it.
        self._values: list[Any] = []
        self._start = [0, _STARTED, *[0] * len(environment.acted.lows)]
        self._width = len(environment.starts) + len(self._start)
        self._offers: set[tuple[tuple[float, ...], tuple[bool, ...]]] = set()

    @property
    def spec(self) -> Any:  # type: ignore[override]
        """The environment's own, since Gymnasium could not make this wrapper from a spec."""
        return self.env.spec

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if len(self._values) > _MOST_VALUES:
            self.flush()
        observation, info = self.env.reset(seed=seed, options=options)
        self._values += self._flattened(observation) + self._start
        if self._has_states:
            self._note_mask(observation, info)
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        values = self._values
        if not values:
            raise InputError("call reset on the recorder before step")
        result = self.env.step(action)
        values += self._flattened(result[0])
        if self._single:
            values += (float(result[1]), result[2], int(action))
        else:
            values += (float(result[1]), result[2], *np.ravel(action).tolist())
        if self._has_states and not result[2]:
            self._note_mask(result[0], result[4])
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
        seen = table[rows - 1, :width]
        steps = steps_of(environment, seen, actions, rewards[:, 0], after, ends[:, 0] != 0)
        masks = masks_by_state(environment, self._offers)

        def write() -> None:
            base = self._repository.current()
            draft = with_steps(self._joined(stored_draft(base, self._name)), steps, masks)
            message = f"record {len(steps)} rows in {self._name}"
            self._repository.commit(base, message, [SetDomain(draft.knowledge, draft.rows)])

        self._repository.retrying(write)
        self._values = table[-1, :width].tolist() + self._start
        return len(steps)

    def close(self) -> None:
        try:
            self.flush()
        finally:
            super().close()

    def _joined(self, draft: Draft | None) -> Draft:
        return keeping(
            joined(draft, self._name, self._environment, self._acting), self._keep_latest
        )

    def _note_mask(self, observation: Any, info: dict[str, Any]) -> None:
        mask = self._masks() if self._masks else info.get(MASK)
        if mask is not None:
            seen = tuple(self._flattened(observation))
            self._offers.add((seen, tuple(np.asarray(mask).tolist())))
