"""Numbers: exact fractions, approximations that know what they are, their limits and their text."""

import math
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Context, Decimal, localcontext
from fractions import Fraction

from langchain_core.tools import ToolException

MAX_DIGITS = 4000
WORKING_DIGITS = 60
TRUSTED_DIGITS = 45  # of the working digits; the rest may be rounding error
SHOWN_DIGITS = 15
SHOWN_EXACT_PLACES = 40

_HUGE: int = 10**MAX_DIGITS

Number = Fraction | Decimal | int


class Rough(Fraction):
    """An approximation. Whatever is worked out from one is rough too."""


def apply(function: Callable[..., Number], *arguments: Fraction) -> Fraction:
    """Do one operation, and keep its result within the limits.

    A function returns a Decimal if it had to approximate, and an int if it rounded on purpose.
    """
    with localcontext(Context(WORKING_DIGITS)):
        result = function(*arguments)
    value = Fraction(result)
    top, bottom = abs(value.numerator), value.denominator
    if top >= bottom * _HUGE or (top and bottom >= top * _HUGE):
        raise out_of_range()
    tainted = any(isinstance(number, Rough) for number in (result, *arguments))
    settled = isinstance(result, int) and top < 10**TRUSTED_DIGITS
    if isinstance(result, Decimal) or (tainted and not settled) or bottom >= _HUGE:
        return _approximate(value)
    return value


def _approximate(value: Fraction) -> Rough:
    # 1.999…97 is 2 with rounding error, and floor() must see it so.
    short = decimal(value, TRUSTED_DIGITS - 10)
    return Rough(short if short == decimal(value, TRUSTED_DIGITS) else decimal(value))


def decimal(value: Fraction, digits: int = WORKING_DIGITS) -> Decimal:
    return Context(digits, ROUND_HALF_UP).divide(value.numerator, value.denominator)


def magnitude(value: Fraction) -> float:
    """The common logarithm of a non-zero value's size, even beyond the range of a float."""
    return math.log10(abs(value.numerator)) - math.log10(value.denominator)


def check_size(digits: float | Fraction) -> None:
    """Refuse an operation by an estimate of its result's magnitude, before doing it."""
    if not -MAX_DIGITS - 1 <= digits <= MAX_DIGITS + 1:
        raise out_of_range()


def out_of_range() -> ToolException:
    return ToolException(f"A number is too large or too small: the limit is {MAX_DIGITS} digits.")


def show(value: Fraction) -> str:
    """Whole numbers and short decimals in full, and anything else rounded."""
    digits = SHOWN_DIGITS
    if value and not isinstance(value, Rough):
        whole_digits = math.floor(magnitude(value)) + 1
        if 10**SHOWN_EXACT_PLACES % value.denominator == 0:
            digits = whole_digits + SHOWN_EXACT_PLACES + 1
        else:
            digits = max(digits, whole_digits + 6)
    rounded = decimal(value, digits).normalize(Context(digits))
    return format(rounded, "f" if -20 <= rounded.adjusted() < digits else "e")
