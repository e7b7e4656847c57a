"""What an extractor gives."""

from dataclasses import dataclass, replace

from nkdna_kg.model.experience import Floats
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.rules import Concept, Function, Rule, RuleList
from nkdna_kg.runtime.evaluator import Evaluator


@dataclass(frozen=True)
class Extraction:
    """Rules without ids, and the scores and concepts that they use."""

    rules: tuple[Rule, ...]
    functions: tuple[Function, ...] = ()
    concepts: tuple[Concept, ...] = ()

    def within(self, knowledge: Knowledge) -> Knowledge:
        return replace(
            knowledge,
            functions=knowledge.functions + self.functions,
            concepts=knowledge.concepts + self.concepts,
            extracted=RuleList(self.rules),
        )

    def answers(self, knowledge: Knowledge, cases: Floats) -> Floats:
        return Evaluator(self.within(knowledge)).conclusions(self.rules, cases)[1]

    def size(self, knowledge: Knowledge) -> int:
        return self.within(bare(knowledge)).size


def bare(knowledge: Knowledge) -> Knowledge:
    """The domain's variables alone."""
    return Knowledge(knowledge.name, knowledge.inputs, knowledge.outcome)
