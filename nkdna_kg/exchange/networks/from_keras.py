"""A Keras 3 model as a source."""

from typing import Any

import keras
import numpy as np

from nkdna_kg.exchange.networks.source import Source
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.network import Array

_TRIAL_LENGTH = 8


def keras_source(model: Any, examples: tuple[Array, ...], width: int) -> Source:
    try:
        ports = list(model.inputs or ())
    except (AttributeError, ValueError):
        ports = []
    if not model.built or not (ports or examples or width):
        raise InputError("it does not say what it reads; build it, and give `example`")
    examples = examples or tuple(
        np.zeros([size or _TRIAL_LENGTH for size in port.shape], port.dtype) for port in ports
    )
    examples = examples or (np.zeros((2, width), np.float32),)
    if keras.backend.backend() != "torch":
        raise InputError("save it, and load it with KERAS_BACKEND=torch; or export it to ONNX")
    from nkdna_kg.exchange.networks.from_torch import conversions
    from nkdna_kg.exchange.networks.keras_in_torch import Predicting

    free = [[at for at, size in enumerate(port.shape) if at and not size] for port in ports]
    names = [] if ports[1:] == [] or "keras_tensor" in ports[0].name else [x.name for x in ports]
    return Source("Keras", keras.__version__, conversions(Predicting(model), examples, names, free))
