"""A formula's operations. What has no finite value is MISSING.

SPARQL has no exp, log, sqrt or power, so these are series, right to about 14 digits.
"""

import math
from functools import reduce

from nkdna_kg.exchange.sparql_rules.steps import MISSING, Steps, compared, every, is_known, number

APPROXIMATED = ("exp", "log", "sqrt", "^")
_LN2 = number(math.log(2))
# ln 2 in two parts, the first of which a whole number multiplies without rounding.
_LN2_HIGH, _LN2_LOW = number(0.6931471803691238), number(1.9082149292705877e-10)
_MULTIPLIED_POWER = 16
_LONG = 400


class Arithmetic:
    def __init__(self, steps: Steps) -> None:
        self._bind = steps.bind

    def finite(self, value: str, hint: str = "finite") -> str:
        x = self._bind(value)
        return self._bind(f"IF({is_known(x)}, {x}, {MISSING})", hint)

    def plain(self, op: str, operands: list[str]) -> str:
        """An operation whose result is missing or infinite wherever an operand is."""
        if op in ("+", "-", "*"):
            text = f"({operands[0]} {op} {operands[1]})"
            return self._bind(text) if len(text) > _LONG else text
        return f"ABS({operands[0]})" if op == "abs" else f"(0e0 - {operands[0]})"

    def careful(self, op: str, operands: list[str], exponent: float | None) -> str:
        """Each operand is a variable, finite or MISSING. `exponent` is the last, if constant."""
        x, y = operands[0], operands[-1]
        if op == "/":
            value = self._divided(x, y)
        elif op == "^":
            value = self._power(x, y, exponent)
        elif op in ("min", "max"):
            value = f"IF({compared(x, '<' if op == 'min' else '>', y)}, {x}, {y})"
        else:
            value = {"exp": self._exp, "log": self._log, "sqrt": self._root}[op](x)
        return self._bind(f"IF({every(map(is_known, operands))}, {value}, {MISSING})")

    def _divided(self, x: str, y: str) -> str:
        return f"IF({y} = 0e0, {MISSING}, {x} / IF({y} = 0e0, 1e0, {y}))"

    def _log(self, x: str) -> str:
        """x is m * 2^e with m from 1/2 to 2, and log m is 2 artanh((m - 1) / (m + 1))."""
        m, e = self._bind(f"IF({x} > 0e0, {x}, 1e0)", "mantissa"), "0e0"
        for bits in (512, *(2**n for n in range(9, -1, -1))):
            scale = number(2.0**bits)
            large, small = f"{m} >= {scale}", f"{m} * {scale} < 1e0"
            e = self._bind(f"{e} + IF({large}, {bits}e0, IF({small}, -{bits}e0, 0e0))", "exponent")
            m = self._bind(
                f"IF({large}, {m} / {scale}, IF({small}, {m} * {scale}, {m}))", "mantissa"
            )
        z = self._bind(f"({m} - 1e0) / ({m} + 1e0)")
        series = _polynomial(self._bind(f"{z} * {z}"), [2 / (2 * n + 1) for n in range(17)])
        return self._bind(f"IF({x} > 0e0, {e} * {_LN2} + {z} * {series}, {MISSING})", "log")

    def _exp(self, x: str) -> str:
        """e^x is e^r * 2^k, with r below ln 2."""
        x = self._bind(f"IF({x} < -746e0, -746e0, IF({x} < 710e0, {x}, 710e0))")
        k = self._bind(f"FLOOR({x} / {_LN2} + 0.5e0)")
        rest = self._bind(f"({x} - {k} * {_LN2_HIGH}) - {k} * {_LN2_LOW}")
        value = _polynomial(rest, [1 / math.factorial(n) for n in range(14)])
        for bit in (*range(11), 10):
            is_set = f"FLOOR(ABS({k}) / {2**bit}e0) > 2e0 * FLOOR(ABS({k}) / {2 ** (bit + 1)}e0)"
            # 2^1024 is no double, so that bit counts as 2^512 twice.
            scale = 2.0 ** min(2**bit, 512)
            factor = f"IF({k} < 0e0, {number(1 / scale)}, {number(scale)})"
            value = f"({value} * IF({is_set}, {factor}, 1e0))"
        return self._bind(value, "exp")

    def _root(self, x: str) -> str:
        """A step of Newton's method makes the root of a square exact."""
        guess = self._exp(self._bind(f"{self._log(x)} / 2e0"))
        root = f"({guess} + {self._divided(x, guess)}) / 2e0"
        return f"IF({x} > 0e0, {root}, IF({x} = 0e0, 0e0, {MISSING}))"

    def _power(self, x: str, y: str, exponent: float | None) -> str:
        if exponent == 0.5:
            return self._root(x)
        if exponent is not None and exponent.is_integer() and abs(exponent) <= _MULTIPLIED_POWER:
            product = reduce("({} * {})".format, [x] * abs(int(exponent)) or ["1e0"])
            return self._divided("1e0", self._bind(product)) if exponent < 0 else product
        size = self._exp(self._bind(f"{y} * {self._log(self._bind(f'ABS({x})'))}"))
        whole_x, whole_y = (compared(each, "=", f"FLOOR({each})") for each in (x, y))
        whole = f"{whole_x} && {whole_y} && {y} > 0e0 && {size} < 1e13"
        size = self._bind(f"IF({whole}, FLOOR({size} + 0.5e0), {size})")
        sign = f"IF({y} > 2e0 * FLOOR({y} / 2e0), -1e0, 1e0)"
        signed = f"IF({compared(x, '>', 0)}, {size}, IF({whole_y}, {sign} * {size}, {MISSING}))"
        of_zero = f"IF({compared(y, '>', 0)}, 0e0, {MISSING})"
        return f"IF({compared(y, '=', 0)}, 1e0, IF({compared(x, '=', 0)}, {of_zero}, {signed}))"


def _polynomial(x: str, coefficients: list[float]) -> str:
    return reduce(lambda rest, c: f"({c} + {x} * {rest})", map(number, reversed(coefficients)))
