"""Regular languages to learn, with oracles that share no code with the product."""

import random
import re
from functools import cache
from itertools import product


def _third(text):
    runs = [(run[0], len(run) % 2) for run in re.findall("0+|1+", text)]
    return ("1", 1) not in runs or ("0", 1) not in runs[runs.index(("1", 1)) :]


# Each with the size of its minimal automaton.
TOMITA = {
    1: (lambda text: "0" not in text, 2),
    2: (lambda text: text == "10" * (len(text) // 2), 3),
    3: (_third, 5),
    4: (lambda text: "000" not in text, 4),
    5: (lambda text: text.count("0") % 2 == text.count("1") % 2 == 0, 4),
    6: (lambda text: (text.count("0") - text.count("1")) % 3 == 0, 3),
    7: (lambda text: bool(re.fullmatch("0*1*0*1*", text)), 5),
}


@cache
def all_strings(longest=15):
    return ["".join(each) for length in range(longest + 1) for each in product("01", repeat=length)]


def random_language(states, seed):
    """That of a random automaton whose states can all be reached and told apart."""
    chance = random.Random(seed)
    while True:
        moves = [{symbol: chance.randrange(states) for symbol in "01"} for _ in range(states)]
        accepts = [chance.random() < 0.5 for _ in range(states)]

        def end(text, state=0, moves=moves):
            for symbol in text:
                state = moves[state][symbol]
            return state

        probes = all_strings(states - 1)
        if (
            len(set(map(end, probes)))
            == states
            == len({tuple(accepts[end(text, state)] for text in probes) for state in range(states)})
        ):
            return lambda text, end=end, accepts=accepts: accepts[end(text)]


def labelled(strings, language):
    return {"string": strings, "label": ["yes" if language(text) else "no" for text in strings]}


def errors(domain, table, using="all"):
    given = domain.decide_all(table, using=using).values
    return sum(ours != truth for ours, truth in zip(given, table["label"], strict=True))
