"""The parts of an arrow between two states."""

from xml.etree.ElementTree import Element

import numpy as np

from nkdna_kg.model.experience import Floats
from nkdna_kg.views.markup import tag


def direction(vector: Floats) -> Floats:
    return np.asarray(vector / (np.linalg.norm(vector) or 1))


def across(vector: Floats) -> Floats:
    return np.array([-vector[1], vector[0]])


def coordinates(*points: Floats) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


def arrowhead(tip: Floats, base: Floats, wing: Floats) -> Element:
    return tag("polygon", points=coordinates(tip, base + wing, base - wing))
