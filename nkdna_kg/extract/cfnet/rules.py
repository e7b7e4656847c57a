"""A CFNet's channels as a list of rules."""

from nkdna_kg.extract.extraction import Extraction, Task
from nkdna_kg.model.channels import channels_of
from nkdna_kg.model.conditions import ALWAYS
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.notes import note
from nkdna_kg.model.rules import DEFAULT_ID, Rule
from nkdna_kg.runtime.evaluator import Evaluator

_ROWS = 2000


def extract(task: Task) -> Extraction:
    """A rule for each channel. Past a budget, those go that bring least for their size."""
    knowledge = task.knowledge
    if (read := channels_of(knowledge)) is None:
        raise InputError(
            f"the network of {knowledge.name} is no CFNet; "
            f"`nkdna learn {knowledge.name} --model cfnet` trains one"
        )
    rules = [Rule("", x.condition, x.conclusion) for x in read.channels]
    default = Rule(DEFAULT_ID, ALWAYS, read.default)
    if not rules:
        note("The CFNet found no rule that explains more than chance would; try --model mlp.")
    cases = task.real[:: len(task.real) // _ROWS + 1]
    evaluator, answers = Evaluator(knowledge), task.predict(cases)

    def misses(without: Rule | None) -> int:
        kept = [*(rule for rule in rules if rule is not without), default]
        return int((evaluator.conclusions(kept, cases)[1] != answers).sum())

    while task.budget and sum(knowledge.size_of(r.condition) for r in rules) > task.budget:
        now = misses(None)
        rules.remove(min(rules, key=lambda r: (misses(r) - now) / knowledge.size_of(r.condition)))
    return Extraction((*rules, default))
