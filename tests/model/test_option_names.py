import inspect
import typing

import pytest

from nkdna_kg import KnowledgeBase, Policy, Skills
from nkdna_kg.model.errors import InputError, located
from nkdna_kg.model.option_names import KEYWORDS, without_keywords


def test_an_error_gives_the_keywords_for_its_options_once():
    with pytest.raises(InputError) as caught, located("file"), located("model"):
        raise InputError("'--std' is odd; give --max-rules, --as or --cors")
    assert str(caught.value).endswith("or --cors (in Python: max_rules=, name=)")
    assert str(caught.value).count("in Python") == 1
    assert without_keywords(str(caught.value)).endswith("--as or --cors")


def test_every_keyword_exists():
    known = set()
    owners = (KnowledgeBase, Skills, Policy)
    for _, method in (x for each in owners for x in inspect.getmembers(each, inspect.isfunction)):
        for name, parameter in inspect.signature(method).parameters.items():
            known.add(name)
            for options in typing.get_args(parameter.annotation):
                known.update(getattr(options, "__optional_keys__", ()))
    assert {keyword.partition("=")[0] for keyword in KEYWORDS.values()} - known == set()
