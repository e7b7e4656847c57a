"""What a user can set about training."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from nkdna_kg.model import limits
from nkdna_kg.model.derivation import Derivation, Setting
from nkdna_kg.model.errors import InputError, located


@dataclass(frozen=True)
class Training:
    """None leaves a choice to the learner."""

    seed: int = 0
    layers: tuple[int, ...] | None = None
    epochs: int | None = None
    discount: float | None = None
    device: str | None = None
    teach: bool | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.seed < 2**32:
            raise InputError(f"the seed must be from 0 to {2**32 - 1}, not {self.seed}")
        if not all(0 < size <= limits.LAYER_NEURONS for size in self.layers or ()):
            raise InputError(f"a layer has 1 to {limits.LAYER_NEURONS} neurons, not {self.layers}")
        if self.epochs is not None and self.epochs < 1:
            raise InputError(f"training takes at least 1 epoch, not {self.epochs}")
        if self.discount is not None and not 0 <= self.discount <= 1:
            raise InputError(f"the discount must be from 0 to 1, not {self.discount}")

    def chosen(self) -> tuple[Setting, ...]:
        """The user's own choices, as a derivation keeps them."""
        layers = None if self.layers is None else ",".join(map(str, self.layers))
        given = {"layers": layers, "epochs": self.epochs, "discount": self.discount}
        given["teach"] = "true" if self.teach else None
        return tuple(
            Setting(name, str(value)) for name, value in given.items() if value is not None
        )

    def continuing(self, earlier: Derivation | None) -> "Training":
        """Take from the last training whatever is not set now."""
        training = self
        if self.teach is None and earlier and earlier.setting("teach"):
            training = replace(self, teach=True)
        for name, parse in (("layers", parse_layers), ("epochs", int), ("discount", float)):
            text = earlier.setting(name) if earlier else None
            if text is not None and getattr(self, name) is None:
                with located("the last training's settings"):
                    try:
                        training = replace(training, **{name: parse(text)})  # type: ignore[arg-type]
                    except ValueError:
                        raise InputError(f"{text!r} is not a value of {name}") from None
        return training


@dataclass(frozen=True)
class Acting:
    """What a user can say about an agent. `observations` and `actions` are names, in order."""

    env: Any = None
    observations: str | Sequence[str] | None = None
    actions: str | Sequence[str] | None = None
    max_rules: int | None = None
    steps: int | None = None
    tune: Mapping[str, float | str] | None = None
    statistics: Any = None
    ray: str | None = None

    def refuse(self, why: str, *allowed: str) -> None:
        """Raise for any option that is given, but for those `allowed`."""
        for name, value in vars(self).items():
            if value is not None and name not in allowed:
                raise InputError(f"--{name.replace('_', '-')} {why}")


def parse_layers(text: str) -> tuple[int, ...]:
    """`128,64` as sizes; an empty text means no hidden layer."""
    sizes = text.replace(",", " ").replace("-", " ").split()
    if not all(size.isdecimal() for size in sizes):
        raise InputError(f"give the sizes of the hidden layers as in 128,64, not {text!r}")
    return tuple(map(int, sizes))
