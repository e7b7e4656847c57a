"""The spikes with which a sequence memory answers a cue."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from nkdna_kg.learn.sequences.memories import unique_prefixes
from nkdna_kg.model.sequences import STEP, Recollection
from nkdna_kg.model.symbols import symbol_key
from nkdna_kg.runtime.associating import complete
from nkdna_kg.runtime.decider import Decider
from nkdna_kg.views.markup import counted, tag
from nkdna_kg.views.pictures.charts import Axis, legend, series
from nkdna_kg.views.pictures.picture import WIDTH, Picture, label

_MOST_SPIKES = 60
_LEFT, _RIGHT, _ROW = 110, WIDTH - 20, 22
_CAUSES = {"cue": "the cue", "after": "recalled after it", "before": "replayed backwards"}


def spike_pictures(decider: Decider) -> Iterator[Picture]:
    """For the unique prefix that leaves the most to recall."""
    if (memory := decider.knowledge.sequences) is None:
        return
    prefixes = unique_prefixes(memory.taught)
    if prefixes:
        cue = max(prefixes.items(), key=lambda pair: len(pair[0]) - len(pair[1]))[1]
        if recalled := complete(memory, [memory.symbols[code] for code in cue]):
            yield raster(recalled, f"The memory holds {memory}.")


def raster(recalled: Recollection, remark: str = "") -> Picture:
    """A row for each symbol, and a mark for each time that its neurons fired."""
    spikes = recalled.spikes[:_MOST_SPIKES]
    key = symbol_key(recalled.split)
    symbols = {key(spike.symbol): spike.symbol for spike in spikes}
    in_order = dict.fromkeys([*map(key, recalled.sequence), *symbols])
    shown = [symbols[each] for each in in_order if each in symbols]
    rows = {symbol: (number + 0.5) * _ROW for number, symbol in enumerate(shown)}
    bottom, time = len(rows) * _ROW, Axis("time (ms)", 0, spikes[-1].time + STEP, whole=True)
    shapes: list[Element] = []
    for symbol, y in rows.items():
        shapes.append(tag("line.grid", x1=_LEFT, x2=_RIGHT, y1=y, y2=y))
        shapes.append(label("text.end", symbol, 14, x=_LEFT - 8, y=y))
    for value, text in time.ticks():
        x = time.place(value, _LEFT, _RIGHT)
        shapes.append(tag("text.tick.middle", text, x=x, y=bottom + 10))
    shapes.append(tag("text.middle", time.name, x=(_LEFT + _RIGHT) / 2, y=bottom + 30))
    for spike in spikes:
        x, y = time.place(spike.time, _LEFT, _RIGHT), rows[spike.symbol]
        told = f"{spike.symbol}: {counted(spike.neurons, 'neuron')} at {spike.time} ms"
        mark = f"rect.area.{series(list(_CAUSES).index(spike.cause))}"
        shapes.append(tag(mark, tag("title", told), x=x - 2, y=y - 8, width=4, height=16))
    caption = "Each mark is a spike of a symbol's neurons. "
    if len(spikes) < len(recalled.spikes):
        caption += f"The first {len(spikes)} of {len(recalled.spikes):,} are drawn. "
    causes = list(_CAUSES.values())[: 3 if recalled.spikes[-1].cause == "before" else 2]
    return Picture("Spikes", (caption + remark).strip(), WIDTH, bottom + 42, shapes, legend(causes))
