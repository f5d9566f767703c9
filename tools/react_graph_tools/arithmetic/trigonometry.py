"""Trigonometry to the working precision, which `decimal` lacks and floats cannot give."""

import math
from decimal import Decimal
from fractions import Fraction

from langchain_core.tools import ToolException

from react_graph_tools.arithmetic.values import TRUSTED_DIGITS, decimal

PI = Decimal("3.14159265358979323846264338327950288419716939937510582097494459")


def sin(x: Fraction) -> Decimal:
    if abs(x) > 1e20:
        raise ToolException("The angle is too large: the limit is 1e20.")
    half_turns = round(decimal(x) / PI)
    rest = decimal(x) - half_turns * PI
    if half_turns and abs(rest) < Decimal(10) ** -TRUSTED_DIGITS:
        return Decimal(0)
    total = term = -rest if half_turns % 2 else rest
    for n in range(2, 60, 2):
        term *= -rest * rest / (n * (n + 1))
        total += term
    return total


def cos(x: Fraction) -> Decimal:
    return sin(abs(x) + Fraction(PI) / 2)


def tan(x: Fraction) -> Decimal:
    if not (cosine := cos(x)):
        raise ToolException("The tangent of a right angle is undefined.")
    return sin(x) / cosine


def atan2(y: Fraction, x: Fraction) -> Decimal:
    size = max(abs(x), abs(y))
    across, up = decimal(x / size), decimal(y / size)
    angle = Decimal(math.atan2(up, across))
    # Each step triples the float's 16 good digits.
    for _ in range(2):
        sine, cosine = sin(Fraction(angle)), cos(Fraction(angle))
        angle += (up * cosine - across * sine) / (across * cosine + up * sine)
    return angle


def asin(x: Fraction) -> Decimal:
    return atan2(x, _other_side(x))


def acos(x: Fraction) -> Decimal:
    return atan2(_other_side(x), x)


def _other_side(x: Fraction) -> Fraction:
    if abs(x) > 1:
        raise ToolException("asin and acos need a number from -1 to 1.")
    return Fraction(decimal(1 - x * x).sqrt())
