import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from nkdna_kg import InputError
from nkdna_kg.learn.agents.mazes import MazeEnv, parse_maze
from nkdna_kg.learn.agents.worlds import maze_world
from tests.agents.worlds import MAZE

DRAWN = """\
+---+---+
| S | G |
+   +   +
|       |
+---+---+
"""


def test_a_drawn_maze_has_thin_walls():
    maze = parse_maze(DRAWN)
    assert maze.blocks == ("r1c1", "r1c2", "r2c1", "r2c2")
    assert maze.leads == ((0, 2, 0, 0), (1, 3, 1, 1), (0, 2, 2, 3), (1, 3, 2, 3))
    assert maze.shortest_route() == 3


def test_it_is_a_sound_environment():
    env = MazeEnv(parse_maze(MAZE))
    check_env(env, skip_render_check=True)
    env.reset()
    steps = [env.step(move)[:3] for move in (1, 3, 1, 1, 3, 3)]
    assert steps[:2] == [(0, 0, False), (1, 0, False)]
    assert steps[-1] == (11, 100, True)


@pytest.mark.parametrize(
    "text",
    [
        MAZE.replace("\n", "  \r\n"),
        "\n" + MAZE.lower().replace("\n", "\n\n"),
        "".join(f"\t{line}\n" for line in MAZE.split()),
        "".join(" ".join(line) + "\n" for line in MAZE.split()),
        MAZE.replace("#.#", "# #").replace(" ", "\N{NO-BREAK SPACE}"),
    ],
)
def test_as_people_type_it(text):
    assert parse_maze(text) == parse_maze(MAZE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("S.\nxG", "line 2: 'x' is no part"),
        ("S..\n.G", "line 2 has 2 blocks"),
        ("S.S\n..G", "2 S and 1 G"),
        ("S#G", "no route"),
        (DRAWN.replace("| S | G", "| S|  G"), "line 2 is out of line"),
        ("S" + "." * 3000 + "G", "at most 2,500 blocks"),
    ],
)
def test_faults_are_named(text, message):
    with pytest.raises(InputError, match=message):
        parse_maze(text)


@pytest.mark.parametrize(("moves", "earned"), [([1, 0, 3, 0], 100), ([1, 0, 3, 2], 0)])
def test_a_policy_is_played_until_it_goes_round(moves, earned):
    played = maze_world(DRAWN).play(lambda x, _: np.take(moves, x[:, 0].astype(int)), [0, 1])
    assert played.returns.tolist() == [earned] * 2
    assert played.cases[:, 0].tolist() == [0, 2, 3] * 2
