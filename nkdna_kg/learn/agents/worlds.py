"""Gymnasium environments, seen as rows of a domain's variables and codes of its actions."""

import math
import os
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import TimeLimit

from nkdna_kg.learn.agents.mazes import MazeEnv, parse_maze
from nkdna_kg.learn.agents.spaces import MASK, environment_of
from nkdna_kg.model import limits
from nkdna_kg.model.environment import Environment, checked_mask
from nkdna_kg.model.errors import InputError, NkdnaError, unknown_name
from nkdna_kg.model.experience import Floats, Indices, Mask
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.variables import labels_of

Env: TypeAlias = gymnasium.Env[Any, Any]
# From cases, and the actions available in each, to action codes; NaN where there is no action.
Policy: TypeAlias = Callable[[Floats, Mask | None], Any]

_SIDE_BY_SIDE = 20
_SHORT_EPISODE = 10


class Walker:
    """One environment. `case` is what it last observed, and `mask` its available actions."""

    def __init__(self, env: Env, environment: Environment) -> None:
        self.env = env
        self.case: list[float] = []
        self.mask: Mask | None = None
        self._environment = environment
        self._categories = [(at, x) for at, x in enumerate(environment.categories) if x]
        self._actions = list(map(environment.action, range(environment.action_count or 0)))
        self._are_arrays = environment.acted.kind != "Discrete"
        self._mask_in = MaskReader(env, environment).read
        self._limit = math.inf if has_wrapper(env, TimeLimit) else limits.EPISODE_STEPS
        self._left = 0.0

    def reset(self, seed: int | None = None) -> None:
        self._left = self._limit
        with env_blamed("at a reset"):
            self._see(*self.env.reset(seed=seed))

    def step(self, code: Any) -> tuple[float, bool, bool]:
        """The reward, and whether the episode was terminated, or truncated."""
        actions = self._actions
        action = actions[int(code)] if actions else self._environment.continuous_action(code)
        # An environment may write to what it is given.
        action = action.copy() if self._are_arrays else action
        self._left -= 1
        # Not `env_blamed`, which would take a good part of a quick environment's time.
        try:
            observation, reward, terminated, truncated, info = self.env.step(action)
            self._see(observation, info)
            return float(reward), terminated, truncated or not self._left
        except NkdnaError:
            raise
        except Exception as error:
            raise _failure(f"on the action {action!r:.60}", error) from error

    def _see(self, observation: Any, info: dict[str, Any]) -> None:
        case = self.case = self._environment.flattened(observation)
        # The compiled network trusts these, and would read outside its weights.
        if len(case) != len(self._environment.starts):
            raise InputError(f"the environment observed {len(case)} values, unlike its space")
        for at, choices in self._categories:
            if not choices.start <= case[at] < choices.stop:
                raise InputError(f"the environment observed {case[at]}, outside its space")
            case[at] -= choices.start
        self.mask = self._mask_in(info)


@dataclass(frozen=True, eq=False)
class Played:
    """For each episode its return, plain and discounted; and the cases met, in order.

    Each case has the number of its episode, and its mask.
    """

    returns: Floats
    discounted: Floats
    cases: Floats
    episodes: Indices
    masks: Mask | None

    @property
    def repeats(self) -> int:
        """Very short episodes say little each, so this many times as many should be played."""
        return math.ceil(_SHORT_EPISODE * len(self.returns) / len(self.cases))

    @property
    def merit(self) -> tuple[float, float]:
        """Of two policies with one return, the better is the one that gets it sooner."""
        return float(self.returns.mean()), float(self.discounted.mean())


class World:
    """With `make`, episodes are played side by side, so that a policy sees them in batches."""

    def __init__(self, env: Env, make: Callable[[], Env] | None = None) -> None:
        self.environment = described(env)
        self.walker = Walker(env, self.environment)
        self.threshold = env.spec.reward_threshold if env.spec else None
        self._make = make
        self._walkers = [self.walker]

    def __reduce__(self) -> tuple[Any, ...]:
        if self._make is None:
            raise InputError(
                "each worker makes its own environment, so give env= a function that makes one"
            )
        return _remade, (self._make,)

    @contextmanager
    def fresh_walker(self) -> Iterator[Walker]:
        """In a new environment, if one can be made."""
        env = self._another() or self.walker.env
        try:
            yield Walker(env, self.environment)
        finally:
            if env is not self.walker.env:
                env.close()

    def play(self, policy: Policy, seeds: Iterable[int], discount: float = 1.0) -> Played:
        waiting = list(enumerate(seeds))[::-1]
        returns, discounted, weights = (np.full(len(waiting), x) for x in (0.0, 0.0, 1.0))
        while len(self._walkers) < min(len(waiting), _SIDE_BY_SIDE) and (env := self._another()):
            weakref.finalize(self, env.close)
            self._walkers.append(Walker(env, self.environment))
        idle, playing = list(self._walkers), dict[int, Walker]()
        met, masks, episodes = [], [], list[int]()
        in_maze, visited = self.environment.maze is not None, set[tuple[float, ...]]()
        while waiting or playing:
            while waiting and idle:
                episode, seed = waiting.pop()
                playing[episode] = idle.pop()
                playing[episode].reset(int(seed))
            met.append(np.array([walker.case for walker in playing.values()], float))
            episodes += playing
            masks.append(self._masks(list(playing.values())))
            codes = np.asarray(policy(met[-1], masks[-1])).tolist()
            for (episode, walker), code in zip(list(playing.items()), codes, strict=True):
                # An agent that is left without an action has failed, which no return expresses.
                if code != code:
                    raise StrandedError(walker.case)
                reward, terminated, truncated = walker.step(code)
                returns[episode] += reward
                discounted[episode] += reward * weights[episode]
                weights[episode] *= discount
                if in_maze:
                    # Back in a block, it would go round unrewarded until its time was up.
                    truncated |= (episode, *walker.case) in visited
                    visited.add((episode, *walker.case))
                if terminated or truncated:
                    idle.append(playing.pop(episode))
        if not np.isfinite(returns).all():
            raise InputError("the environment gave a reward that is not a finite number")
        order, masked = np.argsort(episodes, kind="stable"), None
        if any(mask is not None for mask in masks):
            count = self.environment.action_count or 0
            pairs = zip(met, masks, strict=True)
            filled = [np.ones((len(c), count), bool) if m is None else m for c, m in pairs]
            masked = np.vstack(filled)[order]
        return Played(returns, discounted, np.vstack(met)[order], np.sort(episodes), masked)

    def _another(self) -> Env | None:
        """None too for `lambda: env`, whose episodes side by side would all be one."""
        env = made_by(self._make) if self._make else None
        if env is None or env.unwrapped is self.walker.env.unwrapped:
            self._make = None
            return None
        return env

    def _masks(self, walkers: list[Walker]) -> Mask | None:
        if all(walker.mask is None for walker in walkers):
            return None
        every = np.ones(self.environment.action_count or 0)
        return np.array([every if each.mask is None else each.mask for each in walkers], bool)


def _remade(make: Callable[[], Env]) -> World:
    return World(made_by(make), make)


def made_by(make: Callable[[], Env]) -> Env:
    with env_blamed("as it was made"):
        return make()


@contextmanager
def env_blamed(when: str) -> Iterator[None]:
    """Turns what the user's environment raises into one input error."""
    try:
        yield
    except NkdnaError:
        raise
    except Exception as error:
        raise _failure(when, error) from error


def _failure(when: str, error: Exception) -> InputError:
    return InputError(f"the environment failed {when}, with {type(error).__name__}: {error}")


class StrandedError(InputError):
    def __init__(self, case: object) -> None:
        super().__init__(f"masks and constraints leave no action for the observation {case}")
        self._case = case

    def __reduce__(self) -> tuple[Any, ...]:
        return StrandedError, (self._case,)


def check_room(knowledge: Knowledge, steps: int) -> None:
    """The steps of one run are all held in memory."""
    width, actions = len(knowledge.inputs), len(labels_of(knowledge.outcome) or ())
    most = limits.REPLAY_VALUES // (2 * width + 2 + 3 * actions // 8)
    if steps > most:
        raise InputError(f"one run takes at most {most:,} steps here; resume to take more")


def has_wrapper(env: Env, kind: type) -> bool:
    return isinstance(env, gymnasium.Wrapper) and (
        isinstance(env, kind) or has_wrapper(env.env, kind)
    )


class MaskReader:
    """An environment gives its masks in `info`, or by a method, as MaskablePPO expects."""

    def __init__(self, env: Env, environment: Environment) -> None:
        has_method = env.has_wrapper_attr("action_masks")
        self.method = env.get_wrapper_attr("action_masks") if has_method else None
        # MaskablePPO's masks are end to end, which only here is as long as one for each action.
        self._is_two_by_two = list(map(len, environment.acted.choices)) == [2, 2]
        self._environment = environment

    def read(self, info: dict[str, Any]) -> Mask | None:
        mask = self.method() if self.method else info.get(MASK)
        if mask is None or not self._environment.action_count:
            return None
        if self.method and self._is_two_by_two and np.shape(mask) == (4,):
            mask = mask[:2], mask[2:]
        return checked_mask(mask, self._environment)


def described(env: Env) -> Environment:
    if not isinstance(env, gymnasium.Env):
        raise InputError(f"expected one Gymnasium environment, not a {type(env).__name__}")
    environment = environment_of(env.observation_space, env.action_space)
    if isinstance(env, MazeEnv):
        return replace(environment, maze=env.text)
    return replace(environment, id=registered_id(env.spec) if env.spec else None)


def registered_id(spec: EnvSpec) -> str | None:
    """Its id, if that alone makes the same environment again."""
    made = [
        ({**each.kwargs, "render_mode": None}, each.max_episode_steps, [*each.additional_wrappers])
        for each in (spec, gymnasium.registry.get(spec.id))
        if each
    ]
    return spec.id if made[1:] and repr(made[0]) == repr(made[1]) else None


def named_world(name: str) -> World:
    """For an id that the user has typed, which may be `module:Env-v0`."""
    make = partial(gymnasium.make, disable_env_checker=True)
    # An installed command, unlike `python -m`, does not look in the current folder by itself.
    if ":" in name and (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        env = make(name)
        # A worker's registry lacks what this program has registered.
        return World(env, partial(make, gymnasium.spec(env.spec.id) if env.spec else name))
    except (gymnasium.error.NameNotFound, gymnasium.error.NamespaceNotFound):
        error = unknown_name("environment", name, gymnasium.registry)
        hint = " No file has that name either." if os.sep in name or "." in name else ""
        raise type(error)(f"{error}{hint}") from None
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"cannot make the environment {name}: {error}") from None


def maze_world(text: str) -> World:
    make = partial(MazeEnv, parse_maze(text), text)
    return World(make(), make)


def stored_world(environment: Environment) -> World | None:
    """What knowledge from elsewhere names is looked up in the registry, and never imported."""
    if environment.maze is not None:
        return maze_world(environment.maze)
    known = environment.id and ":" not in environment.id and environment.id in gymnasium.registry
    return named_world(str(environment.id)) if known else None
