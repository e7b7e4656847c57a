"""Telling the user when a method's rules fall far behind the default list."""

from collections.abc import Iterable

from nkdna_kg.model.derivation import Score
from nkdna_kg.model.notes import note

_MARGIN = 0.05
_WHAT_SUITS = {
    "kt": "KT suits a few inputs that are categories, where short rules settle most cases",
    "ruleneg": "RULENEG suits categories and little noise, where each case has a short reason",
    "m-of-n": "M-of-N suits yes-or-no inputs that count about equally, and a refined theory",
}


def note_if_behind(name: str, method: str, scores: Iterable[Score]) -> None:
    """`scores` are those of the rules that `method` has extracted for the domain `name`."""
    values = {score.name: score.value for score in scores}
    own, usual = values.get("fidelity", 1.0), values.get("list fidelity", 0.0)
    if method in _WHAT_SUITS and own < usual - _MARGIN:
        note(
            f"The network of {name} does not suit --method {method}: its {values['size']:.0f} "
            f"conditions have a fidelity of {own:.0%}, and the default list's "
            f"{values['list size']:.0f} have {usual:.0%}. {_WHAT_SUITS[method]}. "
            f"`nkdna extract {name} --method list` gives the default list."
        )
