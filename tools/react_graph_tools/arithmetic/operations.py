"""What each operator and function does. Any that can grow fast checks its size first."""

import math
import operator
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import reduce

from langchain_core.tools import ToolException

from react_graph_tools.arithmetic import trigonometry as trig
from react_graph_tools.arithmetic.values import (
    MAX_DIGITS,
    TRUSTED_DIGITS,
    Number,
    Rough,
    apply,
    check_size,
    decimal,
    magnitude,
)


def add(a: Fraction, b: Fraction) -> Fraction:
    rough = isinstance(a, Rough) or isinstance(b, Rough)
    only_error_is_left = rough and abs(a + b) * 10**TRUSTED_DIGITS < abs(a)
    return Fraction(0) if only_error_is_left else a + b


def subtract(a: Fraction, b: Fraction) -> Fraction:
    return add(a, apply(operator.neg, b))


def floor_divide(a: Fraction, b: Fraction) -> int:
    return math.floor(apply(operator.truediv, a, b))


def remainder(a: Fraction, b: Fraction) -> Fraction:
    times = apply(floor_divide, a, b)
    if isinstance(times, Rough):
        raise ToolException("The number is not known precisely enough to give a remainder.")
    return subtract(a, apply(operator.mul, b, times))


def power(base: Fraction, exponent: Fraction) -> Number:
    if base < 0:
        if exponent.denominator % 2 == 0:
            raise ToolException("That root of a negative number is not a real number.")
        size = power(-base, exponent)
        return -size if exponent.numerator % 2 else size
    if base in (0, 1):
        return base ** ((exponent > 0) - (exponent < 0))
    logarithm = Fraction(_ln(base)) * exponent
    check_size(logarithm / Fraction(math.log(10)))
    # A modest value can still be a vast fraction, as with daily interest over 30 years.
    exact_digits = Fraction(math.log10(max(base.numerator, base.denominator))) * abs(exponent)
    if exact_digits <= MAX_DIGITS + 1 and exponent.denominator <= 100:
        degree = exponent.denominator
        root = Fraction(_whole_root(base.numerator, degree), _whole_root(base.denominator, degree))
        if root**degree == base:
            return root**exponent.numerator
    return _exp(logarithm)


def _whole_root(number: int, degree: int) -> int:
    """The root rounded down, by Newton's method from above."""
    root = 1 << -(-number.bit_length() // degree)
    while (lower := ((degree - 1) * root + number // root ** (degree - 1)) // degree) < root:
        root = lower
    return root


def _exp(x: Fraction) -> Decimal:
    check_size(x / Fraction(math.log(10)))
    return decimal(x).exp()


def _ln(x: Fraction) -> Decimal:
    if x <= 0:
        raise ToolException("A logarithm needs a number above zero.")
    # So close to 1, the working digits would lose the difference.
    return decimal(x - 1) if abs(x - 1) < 1e-30 else decimal(x).ln()


def _log(x: Fraction, base: Fraction | int | None = None) -> Decimal:
    if base == 1:
        raise ToolException("A logarithm cannot have the base 1.")
    return _ln(x) if base is None else _ln(x) / _ln(Fraction(base))


def _sinh(x: Fraction) -> Decimal:
    return decimal(x) if abs(x) < 1e-20 else (_exp(x) - _exp(-x)) / 2


def _cosh(x: Fraction) -> Decimal:
    return (_exp(x) + _exp(-x)) / 2


def _whole(x: Fraction) -> int:
    if x.denominator != 1:
        raise ToolException(f"A whole number is needed in place of {decimal(x, 6)}.")
    return x.numerator


def _count(x: Fraction) -> int:
    if x < 0:
        raise ToolException("A factorial, comb or perm needs numbers that are not negative.")
    return _whole(x)


def _perm(n: Fraction, k: Fraction) -> int:
    if 0 < _count(k) <= _count(n):
        check_size(k * Fraction(max(magnitude(n) - math.log10(math.e), 0)))  # at least (n/e)^k
    return math.perm(_count(n), _count(k))


def _comb(n: Fraction, k: Fraction) -> int:
    if (fewer := min(_count(k), _count(n) - _count(k))) > 0:
        check_size(fewer * Fraction(magnitude(n / fewer)))  # at least (n/k)^k
    return math.comb(_count(n), _count(k))


def _round(x: Fraction, places: Fraction = Fraction(0)) -> Number:
    """Halves go away from zero, as on paper and in spreadsheets."""
    check_size(places)
    scale = Fraction(10) ** _whole(places)
    steps = math.floor(abs(x) * scale + Fraction(1, 2)) * (-1 if x < 0 else 1)
    return steps / scale if places else steps


def _fold(step: Callable[[Fraction, Fraction], Number]) -> Callable[..., Number]:
    return lambda *values: reduce(lambda a, b: apply(step, a, b), values)


@dataclass(frozen=True)
class Function:
    run: Callable[..., Number]
    fewest: int = 1
    most: float = 1


FUNCTIONS = {
    name: function
    for names, function in {
        "sqrt": Function(lambda x: power(x, Fraction(1, 2))),
        "cbrt": Function(lambda x: power(x, Fraction(1, 3))),
        "pow power": Function(power, 2, 2),
        "mod": Function(remainder, 2, 2),
        "abs fabs": Function(abs),
        "round": Function(_round, 1, 2),
        "floor": Function(math.floor),
        "ceil ceiling": Function(math.ceil),
        "trunc int": Function(math.trunc),
        "exp": Function(_exp),
        "ln": Function(_ln),
        "log": Function(_log, 1, 2),
        "log10 lg": Function(lambda x: _log(x, 10)),
        "log2": Function(lambda x: _log(x, 2)),
        "sin": Function(trig.sin),
        "cos": Function(trig.cos),
        "tan": Function(trig.tan),
        "asin arcsin": Function(trig.asin),
        "acos arccos": Function(trig.acos),
        "atan arctan": Function(lambda x: trig.atan2(x, Fraction(1))),
        "atan2": Function(trig.atan2, 2, 2),
        "sinh": Function(_sinh),
        "cosh": Function(_cosh),
        "tanh": Function(lambda x: _sinh(x) / _cosh(x) if abs(x) < 100 else x / abs(x)),
        "radians": Function(lambda x: decimal(x) * trig.PI / 180),
        "degrees": Function(lambda x: decimal(x) * 180 / trig.PI),
        "hypot": Function(lambda a, b: power(a * a + b * b, Fraction(1, 2)), 2, 2),
        "factorial": Function(lambda n: _perm(n, n)),
        "comb ncr": Function(_comb, 2, 2),
        "perm npr": Function(_perm, 2, 2),
        "gcd": Function(_fold(lambda a, b: math.gcd(_whole(a), _whole(b))), 2, math.inf),
        "lcm": Function(_fold(lambda a, b: math.lcm(_whole(a), _whole(b))), 2, math.inf),
        "min": Function(_fold(min), 1, math.inf),
        "max": Function(_fold(max), 1, math.inf),
        "sum": Function(_fold(add), 1, math.inf),
        "mean avg average": Function(
            lambda *xs: apply(operator.truediv, apply(_fold(add), *xs), Fraction(len(xs))),
            1,
            math.inf,
        ),
        "median": Function(lambda *xs: statistics.median(xs), 1, math.inf),
    }.items()
    for name in names.split()
}

CONSTANTS: dict[str, Callable[[], Number]] = {
    "pi": lambda: trig.PI,
    "tau": lambda: 2 * trig.PI,
    "e": lambda: Decimal(1).exp(),
}

SUMS: dict[str, Callable[..., Number]] = {"+": add, "-": subtract}

PRODUCTS: dict[str, Callable[..., Number]] = {
    "*": operator.mul,
    "of": operator.mul,
    "off": lambda discount, price: (1 - discount) * price,
    "/": operator.truediv,
    "//": floor_divide,
    "mod": remainder,
}

PREFIXES: dict[str, Callable[..., Number]] = {
    "-": operator.neg,
    "+": operator.pos,
    "√": FUNCTIONS["sqrt"].run,
}

SUFFIXES: dict[str, Callable[..., Number]] = {
    "!": FUNCTIONS["factorial"].run,
    "%": lambda x: x / 100,
    "°": FUNCTIONS["radians"].run,
    "thousand": lambda x: x * 10**3,
    "million": lambda x: x * 10**6,
    "billion": lambda x: x * 10**9,
    "万": lambda x: x * 10**4,
    "亿": lambda x: x * 10**8,
}
