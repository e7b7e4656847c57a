"""From a domain to its descriptions, and back."""

from collections.abc import Iterable
from dataclasses import replace

from nkdna_kg.model.descriptions import Description, Profile, Topic
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.variables import Variable


def descriptions_of(knowledge: Knowledge) -> list[Description]:
    """Only those that differ from the defaults."""
    profiles = [Profile(v.name, v.weight, v.priority, v.internal) for v in knowledge.inputs]
    topic = [knowledge.topic] if knowledge.topic else []
    return [*topic, *(profile for profile in profiles if profile != Profile(profile.name))]


def described(knowledge: Knowledge, descriptions: Iterable[Description]) -> Knowledge:
    """The domain with just these descriptions; what they do not name gets its defaults."""
    by_name = {description.name: description for description in descriptions}

    def profiled(variable: Variable) -> Variable:
        given = by_name.get(variable.name)
        said = given if isinstance(given, Profile) else Profile(variable.name)
        return replace(variable, weight=said.weight, priority=said.priority, internal=said.internal)

    topic = by_name.get(Topic.name)
    return replace(
        knowledge,
        inputs=tuple(map(profiled, knowledge.inputs)),
        topic=topic if isinstance(topic, Topic) and topic != Topic() else None,
    )
