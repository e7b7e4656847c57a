"""A variable-order Markov model, and the cues on which it is compared with a sequence memory."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

Line = tuple[str, ...]
_START, _END = "\0start", "\0end"


class Markov:
    """Predicts the commonest successor of the longest known suffix, of any order."""

    def __init__(self, lines: Iterable[Line]) -> None:
        following: dict[Line, Counter[str]] = defaultdict(Counter)
        self._longest = 0
        for line in lines:
            marked, self._longest = (_START, *line, _END), max(self._longest, len(line))
            for end in range(1, len(marked)):
                for start in range(end):
                    following[marked[start:end]][marked[end]] += 1
        self._next = {
            context: min(counts, key=lambda symbol: (-counts[symbol], symbol))
            for context, counts in following.items()
        }

    def continuation(self, cue: Line) -> Line:
        seen = (_START, *cue)
        for _ in range(self._longest):
            known = next(seen[at:] for at in range(len(seen)) if seen[at:] in self._next)
            if self._next[known] == _END:
                break
            seen += (self._next[known],)
        return seen[len(cue) + 1 :]


def gapped_cues(line: Line, unique: int) -> Iterator[tuple[Line, Line]]:
    """Each prefix of 3 or more that is `unique`, less a symbol before its last; and the rest."""
    for length in range(max(3, unique), len(line)):
        for gap in range(length - 1):
            yield line[:gap] + line[gap + 1 : length], line[length:]


def fits_one(cue: Line, lines: Sequence[Line]) -> bool:
    """Whether the cue is a subsequence of just one of the lines."""
    return sum(all(symbol in rest for symbol in cue) for rest in map(iter, lines)) == 1
