import math
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from react_graph_tools import calculator


def ask(expression):
    call = {"type": "tool_call", "id": "1", "name": "calculator"}
    return calculator.invoke({**call, "args": {"expression": expression}})


def table(text):
    rows = [row for line in text.strip().splitlines() for row in line.split(" | ")]
    return [tuple(cell.strip() for cell in row.split(" -> ")) for row in rows]


RESULTS = """
0.1+0.2 -> 0.3 | 2**100 -> 1267650600228229401496703205376 | 4.5*2 -> 9 | 1/3*3 -> 1
2/3 -> 0.666666666666667 | 10^20/3 -> 33333333333333333333.333333 | 1e-7 -> 0.0000001
1e-50 -> 1e-50 | 1e3 -> 1000 | 0*-1 -> 0 | 007+1 -> 8 | 0x10 -> 16 | 1_000*2 -> 2000
-2^2 -> -4 | (-2)^2 -> 4 | 2^3^2 -> 512 | 2*3^2 -> 18 | 2^-2 -> 0.25 | 1+2^3 -> 9 | 0^0 -> 1
8-3-2 -> 3 | 8/4/2 -> 1 | 7//2 -> 3 | -7 % 3 -> 2 | 10%3 -> 1 | 10 % -3 -> -2 | 10 mod 4 -> 2
6×7 -> 42 | 9÷2 -> 4.5 | 5−3 -> 2 | （１２＋３）＊２＝ -> 30 | ５０％ -> 0.5 | 3 x 4 -> 12
3x4 -> 12 | 5² -> 25 | 10⁻² -> 0.01 | 1½*2 -> 3 | √16+1 -> 5 | 2(3+4) -> 14 | =[1+2]*3 -> 9
15% of 2480 -> 372 | 15 percent of 2,480 -> 372 | 2480*15% -> 372 | 20% off $80 -> 64
2480的15% -> 372 | 100*(1+5%)^2 -> 110.25 | 15%-3% -> 0.12 | 200 + 10% of 200 -> 220
15%of80 -> 12 | 5%+1 -> 1.05 | 10mod3 -> 1 | tanh(-1e9) -> -1 | log10(100) -> 2
50% x 8 -> 4 | 1.5万除以3 -> 5000 | 2 million / 4 -> 500000 | 1 + 1 = ? -> 2
1,250,000/4 -> 312500 | 1，250.5*2 -> 2501 | sqrt(1,000,000) -> 1000 | max(1,25) -> 25
max(100,300,200) -> 300 | gcd(12,180) -> 12 | sum(1,250, 3,400) -> 4650 | max(1.5,200) -> 200
round(1,250.55, 1) -> 1250.6 | sum([1, 2, 3]) -> 6 | mean(1,2) -> 1.5 | median(9,1,2) -> 2
round(2.5) -> 3 | round(-2.675,2) -> -2.68 | round(1250, -2) -> 1300 | ABS(-3) -> 3
math.sqrt(2) -> 1.4142135623731 | sqrt(2)^2 -> 2 | sqrt(2)*sqrt(3)-sqrt(6) -> 0
sqrt(10^40) -> 100000000000000000000 | (-8)^(1/3) -> -2 | 27^(2/3) -> 9 | 2π -> 6.28318530717959
sin(pi) -> 0 | cos(90°) -> 0 | floor(2*sin(30°)) -> 1 | degrees(acos(0.5)) -> 60 | 3*pi % pi -> 0
floor(log(1000, 10)) -> 3 | log₂(8) -> 3 | ln(e) -> 1 | exp(100) -> 2.68811714181614e+43
20! -> 2432902008176640000 | 0! -> 1 | comb(52, 5) -> 2598960 | perm(5, 2) -> 20 | lcm(4,6) -> 12
round(1000*(1+0.05/365)^(365*30), 2) -> 4481.23 | (1+1e-70)^1e70 -> 2.71828182845905
1^(10^100) -> 1 | (-1)^(10^100+1) -> -1 | mod(7, 4) -> 3 | hypot(3, 4) -> 5
"""

REFUSALS = """
1,25 -> '1,25' is ambiguous | 1.250,50 -> ambiguous | 0,125 -> ambiguous | 1,2345 -> ambiguous
1.250.000 -> ambiguous | 1 250 -> ambiguous | sqrt(1,25) -> ambiguous | log(1,000) -> ambiguous
max(1,250,3,400) -> ambiguous | sum(1,250,2,500,000) -> ambiguous | sum(1,000) -> ambiguous
200 + 10% -> 200 * (1 + 10%) | 6/2(1+2) -> ambiguous | 15% 2480 -> ambiguous | 10%-3 -> ambiguous
sum(5,2,000) -> ambiguous | 5!! -> ambiguous | 2026-12-25 - 2026-01-01 -> dates | 3万5 -> ambiguous
9**9**9 -> too large | (9**9999)**9999 -> too large | (9**999)**999 -> too large
3999999**3999999 -> too large | 0.5^1e9 -> too small | 1e999999999 -> too large
99999999! -> too large | factorial(10^3000) -> too large | comb(10^9, 10^8) -> too large
exp(1e30) -> too large | round(1, 10^9) -> too large | 10^3000*10^3000 -> too large
sin(1e99) -> too large | exp(200) % 7 -> precisely
1/0 -> zero | 5 % 0 -> zero | 0^-1 -> zero | sqrt(-1) -> not a real | ln(0) -> above zero
tan(pi/2) -> undefined | asin(2) -> -1 to 1 | 2.5! -> whole | (-1)! -> negative
(1+2 -> closing bracket | 1+ -> number is missing | 1+2) -> out of place | pow(2) -> argument
price*2 -> 'price' is unknown | __import__('os') -> unknown | sqrt 4 -> brackets
"""


@pytest.mark.parametrize(("expression", "result"), table(RESULTS))
def test_gives_the_bare_result(expression, result):
    assert calculator.invoke(expression) == result


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        *table(REFUSALS),
        ("", "missing"),
        pytest.param("(" * 500 + "1" + ")" * 500, "nested", id="brackets"),
        pytest.param("-" * 500 + "1", "nested", id="signs"),
        pytest.param("1^" * 500 + "1", "nested", id="powers"),
        pytest.param("1+" * 5000 + "1", "too long", id="length"),
    ],
)
def test_refuses_and_names_the_cause(expression, cause):
    message = ask(expression)
    assert message.status == "error"
    assert cause in message.content


def test_long_results_and_long_sums_are_whole():
    assert calculator.invoke("1000!") == str(math.factorial(1000))
    assert calculator.invoke("+".join(["0.1"] * 500)) == "50"


@given(st.lists(st.decimals(-(10**9), 10**9, places=4), min_size=3, max_size=3))
def test_decimal_arithmetic_is_exact(numbers):
    a, b, c = numbers
    result = calculator.invoke(f"{a:,f} - {b:f} * {c:,f}")
    assert Fraction(result) == Fraction(a) - Fraction(b) * Fraction(c)


@given(
    st.sampled_from(["sin", "cos", "tan", "atan", "exp", "sinh", "cosh", "tanh", "cbrt"]),
    st.floats(-50, 50, allow_subnormal=False),
)
def test_functions_agree_with_the_math_module(name, x):
    result = calculator.invoke(f"{name}({Fraction(x)})")
    assert float(result) == pytest.approx(getattr(math, name)(x), rel=1e-13, abs=0)


PIECES = [*"0129.,+-*/^%!()²½√ ex万\0\ud800", "999", "sin(", "log(", "comb(", "max(", "pi"]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text())
def test_any_text_gives_a_number_or_one_line(text):
    message = ask(text)
    if message.status == "success":
        Fraction(message.content)
    else:
        assert len(message.content.splitlines()) == 1
