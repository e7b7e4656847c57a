"""Telling the user when a method's rules fall far behind the default list."""

from collections.abc import Iterable

from nkdna_kg.model.derivation import Score
from nkdna_kg.model.notes import note
from nkdna_kg.model.theory import REVISION

_MARGIN = 0.05
_WHAT_SUITS = {
    "kt": "KT suits a few inputs that are categories, where short rules settle most cases",
    "ruleneg": "RULENEG suits categories and little noise, where each case has a short reason",
    "m-of-n": "M-of-N suits yes-or-no inputs that count about equally",
}


def note_if_behind(
    name: str, method: str, scores: Iterable[Score], *, of_theory: bool = False
) -> None:
    """`scores` are those of the rules that `method` has extracted for the domain `name`."""
    values = {score.name: score.value for score in scores}
    own, usual = values.get("fidelity", 1.0), values.get("list fidelity", 0.0)
    if method in _WHAT_SUITS and own < usual - _MARGIN:
        verdict = f"The network of {name} does not suit --method {method}"
        advice = (
            f"{_WHAT_SUITS[method]}. `nkdna extract {name} --method list` gives the default list"
        )
        if of_theory:
            verdict = f"--method {method} loses much of the network of {name}"
            advice = f"`nkdna extract {name} --method {REVISION}` gives its revised theory"
        note(
            f"{verdict}: its {values['size']:.0f} conditions have a fidelity of {own:.0%}, and "
            f"the default list's {values['list size']:.0f} have {usual:.0%}. {advice}."
        )
