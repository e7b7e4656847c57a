"""Recall of stored sequences, against a variable-order Markov model.

The memory has to give the whole sequence, the missing symbol included. The Markov model only has
to give what follows the cue.
"""

import ast
import random
import re
import sysconfig
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benchmarks.sequence_peers import Line, Markov, fits_one, gapped_cues
from nkdna_kg import KnowledgeBase
from nkdna_kg.learn.sequences.memories import unique_prefixes
from nkdna_kg.model.symbols import symbols_in

COUNT = 10_000
GAPPED = 400
Source = Callable[[random.Random], Iterator[Sequence[str]]]


def _zipf(chance: random.Random) -> Iterator[Sequence[str]]:
    words, weights = [f"w{n}" for n in range(300)], [1 / n for n in range(1, 301)]
    while True:
        yield chance.choices(words, weights, k=7)


def _bases(chance: random.Random) -> Iterator[Sequence[str]]:
    while True:
        yield chance.choices("acgt", k=20)


def _clicks(chance: random.Random) -> Iterator[Sequence[str]]:
    """Walks from one home page among 200, each of which links to 6."""
    links = [chance.sample(range(200), 6) for _ in range(200)]
    while True:
        walk = [0]
        for _ in range(chance.randint(7, 14)):
            walk.append(chance.choice(links[walk[-1]]))
        yield [f"p{page}" for page in walk]


def _docstrings(_chance: random.Random) -> Iterator[Sequence[str]]:
    """The sentences of 5 to 25 words that document Python's standard library."""
    library = Path(sysconfig.get_paths()["stdlib"])
    apart = {"site-packages", "test", "lib2to3"}
    folders = [library, *(p for p in sorted(library.iterdir()) if p.name not in apart)]
    for path in (path for folder in folders for path in sorted(folder.glob("*.py"))):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
                for sentence in re.split(r"(?<=\.)\s", ast.get_docstring(node) or ""):
                    if 5 <= len(words := symbols_in(sentence.casefold(), "words")) <= 25:
                        yield words


SOURCES: dict[str, Source] = {
    "7 of 300 words, Zipf": _zipf,
    "20 of 4 bases": _bases,
    "walks on a web site": _clicks,
    "English docstrings": _docstrings,
}


def run(data: Path) -> list[tuple[str, ...]]:
    """Nothing is read from `data`."""
    header = (
        *("sequences", "count", "learn and commit, s", "recall all, s", "unique prefix", "Markov"),
        *("a symbol missing", "Markov", "of those, cues that fit one sequence", "Markov"),
    )
    return [header, *(_compared(name, source) for name, source in SOURCES.items())]


def _compared(name: str, source: Source) -> tuple[str, ...]:
    chance, distinct = random.Random(2027), dict[Line, None]()
    for line in source(chance):
        distinct[tuple(line)] = None
        if len(distinct) == COUNT:
            break
    lines = list(distinct)
    prefixes, markov = unique_prefixes(lines), Markov(lines)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "lines.txt")
        path.write_text("\n".join(map(" ".join, lines)), "utf-8")
        start = time.process_time()
        KnowledgeBase(Path(folder, "kb")).learn("lines", path, model="sequences")
        learned = time.process_time()
        domain = KnowledgeBase(Path(folder, "kb"))["lines"]
        ours = [domain.recall(cue).sequence == line for line, cue in prefixes.items()]
        seconds = learned - start, time.process_time() - learned
        theirs = [cue + markov.continuation(cue) == line for line, cue in prefixes.items()]
        cases = [
            (line, *chance.choice(cues))
            for line, prefix in chance.sample(list(prefixes.items()), 2 * GAPPED)
            if (cues := list(gapped_cues(line, len(prefix))))
        ][:GAPPED]
        gapped = [
            (domain.recall(cue).sequence == line, markov.continuation(cue) == rest)
            for line, cue, rest in cases
        ]
    clear = [both for both, case in zip(gapped, cases, strict=True) if fits_one(case[1], lines)]
    results = ours, theirs, *zip(*gapped, strict=True), *zip(*clear, strict=True)
    shares = (f"{sum(right) / len(right):.1%}" for right in results)
    return name, f"{len(lines):,}", *(f"{s:.1f}" for s in seconds), *shares
