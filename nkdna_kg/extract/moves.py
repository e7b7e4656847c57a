"""The moves of the rule search, compiled. `annealing` drives them.

Each move takes one rule out of the list and looks at the rows whose answer depends on it. A row's
gain is what the rule saves there over the rest of the list, so the best condition is read off
a histogram of gains. Sets of rows are bitsets. Nothing here allocates.
"""

import math
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from nkdna_kg.extract.bins import MISSING_BIN, OTHER_BIN
from nkdna_kg.learn.compiling import compiled, inlined, inner, trailing_zeros

# The kinds of condition, and the fields of one.
AT_MOST, ABOVE, AMONG, NOT_AMONG, MISSING, PRESENT = range(6)
COLUMN, KIND, ARGUMENT, SIZE = range(4)
MOST_CONDITIONS = 10
_EVERY_ROW = -1
# Typed, since numba compiles a function again for each plain constant that it is called with.
_NONE, _FIRST = cast(int, np.int64(-1)), cast(int, np.int64(0))
# Shares of the moves. The rest redraw one condition.
_GROWING, _RELOCATING = 0.2, 0.13

Array = NDArray[Any]


class Pool(NamedTuple):
    """Labelled rows in random order, so that any first part of them is a sample."""

    bins: Array  # (columns, rows)
    planes: Array  # (columns, 8, words): each bit of the bins, as a bitset
    bin_counts: Array
    categories: Array  # per column; 0 for a number
    draws: Array  # the columns to try; one that stands here twice is tried twice as often
    targets: Array
    weights: Array
    numeric: bool


class Work(NamedTuple):
    """The list being searched. A rule lives in a slot; `order` has the slots in use first."""

    order: Array
    length: Array  # one entry: the number of rules, the default included
    conditions: Array  # (slots, MOST_CONDITIONS, fields)
    counts: Array
    conclusions: Array
    holds: Array  # (slots, MOST_CONDITIONS, words)
    covers: Array  # (slots, words)
    window: Array  # the first word of the pool that is in use, and how many
    # Scratch space.
    open_rows: Array
    rows: Array
    gains: Array
    gain_by_place: Array
    histogram: Array
    votes: Array
    best: Array
    random: Array


class Heat(NamedTuple):
    price: float  # of one condition, in loss
    temperature: float
    most: int  # conditions in the whole list
    columns: int  # tried for each new condition


@inner
def _uniform(work: Work) -> float:
    """Strictly between 0 and 1, from Knuth's 64-bit linear congruential generator."""
    work.random[0] = work.random[0] * 6364136223846793005 + 1442695040888963407
    return float(((work.random[0] >> 24 & 0xFFFFFFFFFF) + 0.5) / 2**40)


@inner
def _below(work: Work, count: int) -> int:
    return int(_uniform(work) * count)


@inner
def _noise(work: Work, heat: Heat) -> float:
    """The best of scores with Gumbel noise is a draw from their Boltzmann distribution."""
    return -heat.temperature * math.log(-math.log(_uniform(work)))


@inner
def _loss(pool: Pool, row: int, conclusion: float) -> float:
    gap = pool.targets[row] - conclusion
    return float(pool.weights[row] * (gap * gap if pool.numeric else 1.0 * (gap != 0)))


@inner
def _mark(pool: Pool, work: Work, slot: int, at: int) -> None:
    """Work out the rows for which one condition holds."""
    start, words = work.window[0], work.window[1]
    condition = work.conditions[slot, at]
    planes, kind, argument = pool.planes[condition[COLUMN]], condition[KIND], condition[ARGUMENT]
    holds = work.holds[slot, at]
    for word in range(words):
        holds[word] = _EVERY_ROW if kind <= ABOVE else 0
    if kind <= ABOVE:
        for bit in range(8):
            plane, high = planes[bit, start:], -(argument >> bit & 1)
            for word in range(words):
                holds[word] = (holds[word] & ~plane[word]) | (high & (holds[word] | ~plane[word]))
    for member in range(OTHER_BIN):
        if ABOVE < kind < MISSING and argument >> member & 1:
            for word in range(words):
                equal = _EVERY_ROW
                for bit in range(8):
                    equal &= planes[bit, start + word] ^ ((member >> bit & 1) - 1)
                holds[word] |= equal
    if kind != AT_MOST and kind != AMONG:
        for word in range(words):
            missing = _EVERY_ROW
            for bit in range(8):
                missing &= planes[bit, start + word]
            holds[word] = missing if kind == MISSING else ~(holds[word] | missing)


@inner
def _cover(work: Work, slot: int) -> None:
    cover, words = work.covers[slot], work.window[1]
    for word in range(words):
        cover[word] = _EVERY_ROW
    for at in range(work.counts[slot]):
        holds = work.holds[slot, at]
        for word in range(words):
            cover[word] &= holds[word]


@inner
def _contest(pool: Pool, work: Work, slot: int, place: int, soft: float) -> int:
    """List the rows that a rule would change at `place`, with their gains; count them.

    Losses are scaled by `soft`, so that a half-grown rule can be generous.
    """
    start, words = work.window[0], work.window[1]
    open_rows, cover, conclusion = work.open_rows, work.covers[slot], work.conclusions[slot]
    for word in range(words):
        open_rows[word] = cover[word]
    count = 0
    for other in range(work.length[0]):
        taken, instead = work.covers[work.order[other]], work.conclusions[work.order[other]]
        total = 0.0
        if other >= place and instead != conclusion:
            for word in range(words):
                bits = open_rows[word] & taken[word]
                while bits:
                    row = (start + word) * 64 + trailing_zeros(bits)
                    bits &= bits - 1
                    gain = _loss(pool, row, instead) - _loss(pool, row, conclusion)
                    work.rows[count] = row
                    work.gains[count] = max(gain, gain * soft)
                    total += gain
                    count += gain != 0
        work.gain_by_place[other] = total
        for word in range(words):
            open_rows[word] &= ~taken[word]
    return count


@inner
def _offer(work: Work, column: int, kind: int, argument: int, size: int) -> None:
    work.best[COLUMN], work.best[KIND] = column, kind
    work.best[ARGUMENT], work.best[SIZE] = argument, size


@inner
def _best_on(
    pool: Pool, work: Work, price: float, count: int, column: int, seed: int, room: int
) -> float:
    """The score of a column's best condition, which goes to `best`. It holds for `seed`."""
    histogram, bins = work.histogram, pool.bins[column]
    for at in range(MISSING_BIN + 1):
        histogram[at] = 0.0
    for at in range(count):
        histogram[bins[work.rows[at]]] += work.gains[at]
    kept = np.int64(bins[seed]) if seed >= 0 else -1
    known = 0.0
    for at in range(MISSING_BIN):
        known += histogram[at]
    score = -math.inf
    if histogram[MISSING_BIN] != 0:
        gaps = kept == MISSING_BIN or (kept < 0 and histogram[MISSING_BIN] > known)
        score = (histogram[MISSING_BIN] if gaps else known) - price
        _offer(work, column, MISSING if gaps else PRESENT, 0, 1)
    if kept == MISSING_BIN:
        return score
    if pool.categories[column] == 0:
        lower = 0.0
        for cut in range(pool.bin_counts[column] - 1):
            lower += histogram[cut]
            if lower - price > score and kept <= cut:
                score = lower - price
                _offer(work, column, AT_MOST, cut, 1)
            if known - lower - price > score and (kept < 0 or kept > cut):
                score = known - lower - price
                _offer(work, column, ABOVE, cut, 1)
        return score
    for kind in range(AMONG, NOT_AMONG + 1):
        sign = 1.0 if kind == AMONG else -1.0
        members, total = 0, 0.0 if kind == AMONG else known
        for size in range(1, min(room, pool.categories[column] // 2) + 1):
            member, most = -1, -math.inf
            for at in range(pool.bin_counts[column]):
                worth = sign * (histogram[at] if at != kept else math.inf)
                if worth > most and not members >> at & 1:
                    member, most = at, worth
            if member < 0 or (size > 1 and most <= price):
                break
            members |= 1 << member
            total += sign * histogram[member] - price
            if total > score:
                score = total
                _offer(work, column, kind, members, size)
    return score


@inner
def _size(work: Work, slot: int) -> int:
    size = 0
    for at in range(work.counts[slot]):
        size += work.conditions[slot, at, SIZE]
    return size


@inner
def _list_size(work: Work) -> int:
    size = 0
    for place in range(work.length[0]):
        size += _size(work, work.order[place])
    return size


@inner
def _copy_condition(work: Work, slot: int, at: int, source: int, taken: int) -> None:
    for field in range(4):
        work.conditions[slot, at, field] = work.conditions[source, taken, field]
    to, holds = work.holds[slot, at], work.holds[source, taken]
    for word in range(work.window[1]):
        to[word] = holds[word]


@inner
def _extend(
    pool: Pool, work: Work, heat: Heat, slot: int, place: int, first: int, seed: int, soft: float
) -> float:
    """Add a condition to a rule that is out of the list, unless it is better off without.

    Tries column `first`, unless that is negative, and a few others. Returns the rule's gain less
    its price.
    """
    _cover(work, slot)
    count = _contest(pool, work, slot, place, soft)
    at, size = work.counts[slot], _size(work, slot)
    score = noisy = -math.inf
    if at > 0:
        score = 0.0
        for row in range(count):
            score += work.gains[row]
        noisy = score + _noise(work, heat)
    room, chosen = heat.most - _list_size(work) - size, False
    for attempt in range(heat.columns if room > 0 and at < MOST_CONDITIONS else 0):
        column = pool.draws[_below(work, len(pool.draws))]
        if attempt == 0 and first >= 0:
            column = first
        offered = _best_on(pool, work, heat.price, count, column, seed, room)
        luck = _noise(work, heat)
        if offered + luck > noisy:
            score, noisy, chosen = offered, offered + luck, True
            for field in range(4):
                work.conditions[slot, at, field] = work.best[field]
    if chosen:
        work.counts[slot] += 1
        _mark(pool, work, slot, at)
        _cover(work, slot)
    return float(score - heat.price * size)


@inlined
def _redraw(pool: Pool, work: Work, heat: Heat, slot: int, place: int, at: int) -> float:
    """Drop a condition, if the rule has one at `at`, and choose again."""
    column = -1
    if at < work.counts[slot]:
        column = work.conditions[slot, at, COLUMN]
        work.counts[slot] -= 1
        _copy_condition(work, slot, at, slot, work.counts[slot])
    return float(_extend(pool, work, heat, slot, place, column, _NONE, 1.0))


@inner
def _take_out(work: Work, place: int) -> int:
    """Move a rule to the first free slot of `order`, and return its slot."""
    slot = work.order[place]
    work.length[0] -= 1
    for at in range(place, work.length[0]):
        work.order[at] = work.order[at + 1]
    work.order[work.length[0]] = slot
    return int(slot)


@inner
def _put_in(work: Work, place: int) -> None:
    slot = work.order[work.length[0]]
    for at in range(work.length[0], place, -1):
        work.order[at] = work.order[at - 1]
    work.order[place] = slot
    work.length[0] += 1


@inner
def _first_match(work: Work, row: int) -> int:
    place = 0
    while not work.covers[work.order[place], row >> 6] >> (row & 63) & 1:
        place += 1
    return place


@inlined
def _grow(pool: Pool, work: Work, heat: Heat) -> None:
    """Try a new rule around a row that the list gets wrong."""
    offset = work.window[0] * 64
    seed = owner = 0
    worst = 0.0
    for attempt in range(400):
        row = _below(work, work.window[1] * 64)
        place = _first_match(work, row)
        loss = _loss(pool, offset + row, work.conclusions[work.order[place]])
        if loss > worst:
            seed, owner, worst = offset + row, place, loss
        if worst > 0 and (attempt >= 3 or not pool.numeric):
            break
    if worst == 0:
        return
    slot, place = work.order[work.length[0]], _below(work, owner + 1)
    work.counts[slot] = 0
    work.conclusions[slot] = pool.targets[seed]
    if pool.numeric:
        current = work.conclusions[work.order[owner]]
        work.conclusions[slot] += (current - pool.targets[seed]) * 0.7 * _uniform(work)
    # Start from some of another rule's conditions, which makes splits and exceptions likely.
    model = work.order[_below(work, work.length[0])]
    for at in range(work.counts[model]):
        fits = work.conditions[model, at, SIZE] + _size(work, slot) + _list_size(work) < heat.most
        if (
            fits
            and work.holds[model, at, seed - offset >> 6] >> (seed & 63) & 1
            and _uniform(work) < 0.6
        ):
            _copy_condition(work, slot, work.counts[slot], model, at)
            work.counts[slot] += 1
    soft = 0.03 + 0.5 * _uniform(work) ** 2
    while soft < 1:
        _extend(pool, work, heat, slot, place, _NONE, seed, soft)
        soft *= 2.5
    score = _extend(pool, work, heat, slot, place, _NONE, seed, 1.0)
    for at in range(work.counts[slot] - 1, -1, -1):
        if score > -3 * heat.price:
            score = _redraw(pool, work, heat, slot, place, at)
    if score + _noise(work, heat) > _noise(work, heat):
        _put_in(work, place)


@inlined
def _relocate(pool: Pool, work: Work, heat: Heat, slot: int) -> None:
    _contest(pool, work, slot, _FIRST, 1.0)
    best, chosen, gain = -math.inf, 0, 0.0
    for place in range(work.length[0] - 1, -1, -1):
        gain += work.gain_by_place[place]
        noisy = gain + _noise(work, heat)
        if noisy > best:
            best, chosen = noisy, place
    _put_in(work, chosen)


@inner
def _conclude(pool: Pool, work: Work) -> float:
    """Give each rule the best conclusion for the rows that it takes; return the list's loss."""
    start, words = work.window[0], work.window[1]
    open_rows, votes = work.open_rows, work.votes
    for word in range(words):
        open_rows[word] = _EVERY_ROW
    loss = 0.0
    for place in range(work.length[0]):
        slot = work.order[place]
        weight = total = squares = 0.0
        for label in range(len(votes)):
            votes[label] = 0.0
        for word in range(words):
            bits = open_rows[word] & work.covers[slot, word]
            open_rows[word] ^= bits
            while bits:
                row = (start + word) * 64 + trailing_zeros(bits)
                bits &= bits - 1
                target, share = pool.targets[row], pool.weights[row]
                weight += share
                total += share * target
                squares += share * target * target
                votes[0 if pool.numeric else int(target)] += share
        if weight > 0 and pool.numeric:
            work.conclusions[slot] = total / weight
            loss += squares - total * total / weight
        elif weight > 0:
            for label in range(len(votes)):
                if votes[label] > votes[int(work.conclusions[slot])]:
                    work.conclusions[slot] = label
            loss += weight - votes[int(work.conclusions[slot])]
    return loss


@compiled
def sweep(pool: Pool, work: Work, heat: Heat, moves: int, reload: bool) -> tuple[float, int]:
    """Make random moves, and return the list's loss on the window and its size.

    `reload` says that the list or the window was changed from outside.
    """
    for place in range(work.length[0] if reload else 0):
        slot = work.order[place]
        for at in range(work.counts[slot]):
            _mark(pool, work, slot, at)
        _cover(work, slot)
    for _ in range(moves):
        draw = _uniform(work)
        if draw < _GROWING or work.length[0] == 1:
            _grow(pool, work, heat)
            continue
        place = _below(work, work.length[0] - 1)
        slot = _take_out(work, place)
        if draw < _GROWING + _RELOCATING:
            _relocate(pool, work, heat, slot)
            continue
        # Now and then past the last condition, which adds one.
        at = _below(work, 4 * work.counts[slot] + 2) // 4
        if _redraw(pool, work, heat, slot, place, at) + _noise(work, heat) > _noise(work, heat):
            _put_in(work, place)
    return _conclude(pool, work), _list_size(work)
