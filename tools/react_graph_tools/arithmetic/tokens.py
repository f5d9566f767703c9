"""Turn what people and models type into one plain spelling, or say why it is ambiguous."""

import re
import unicodedata
from dataclasses import dataclass
from fractions import Fraction

from langchain_core.tools import ToolException

from react_graph_tools.arithmetic.values import check_size

MAX_LENGTH = 2000

_SPELLINGS = {
    spelling: meaning
    for meaning, spellings in {
        "+": "plus 加 加上",
        "-": "− – — ‐ minus 减 减去",
        "*": "× ✕ ✖ ⋅ · ∗ x times 乘 乘以 的",
        "/": "÷ ∕ ⁄ 除以",
        "^": "**",
        "(": "[ { 【",
        ")": "] } 】",
        "°": "deg",
        "pi": "π",
    }.items()
    for spelling in spellings.split()
}

_REWRITES = [
    (r"[\u200b-\u200f\ufe0f\ufeff`]|\b(?:math|np|numpy)\.", ""),
    (r"[$¥€£](?=\s*[-\d.])|^\s*=|[=?。\s]+$", ""),
    (r"\(\s*\[([^\[\]]*)\]\s*\)", r"(\1)"),  # sum([1, 2])
    (r"(?<=\d)_(?=\d)", ""),
    (r"\bdivided by\b", "/"),
    (r"\bpercent\b", "%"),
    # A % between two numbers is a remainder; any other is a percentage.
    (r"%(?=\s*(?:[\d.(\[√π]|(?!(?:off?|x|times|plus|minus)(?![a-z]))[a-z]))", " mod "),
    (r"(?<=\s)%(?=\s*[-+][\d.(])", " mod "),
]

_AMBIGUITIES = [
    (r"(?<!\d)\d+%(?:\s+[\d.]+|-[\d.]+(?![\d.]*%))", "write 'a% of b', 'a% - b' or 'a mod b'"),
    (r"(?<!\d)\d*\.\d+\.[\d.]*\d", "write numbers like 1250000.5"),
    (
        r"(?<![\d.,])(?:\d\d?(?:,\d{3})+,)+\d\d?(?:,\d{3})+(?!,?\d)",
        "put a space after each comma that parts two numbers",
    ),
    (r"\d+!!", "write (n!)! for a factorial of a factorial"),
    (
        r"\b(?:19|20)\d\d([-/])(?:0\d|1[0-2])\1[0-3]\d\b",
        "dates are not supported; for arithmetic, put spaces around the signs",
    ),
]

_TOKEN = re.compile(
    r"""(?P<number>
            0x[\da-f]+
          | (?: (?<![\d.],) [1-9]\d{0,2} (?:,\d{3})+ (?!,?\d) (?:\.\d*)? | \d+\.?\d* | \.\d+ )
            (?:e[-+]?\d+)? )
      | x(?![a-z]) | log10 | log2 | atan2 | [a-z]+ | \*\* | // | [加减乘除][上去以] | \S""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Token:
    text: str
    is_number: bool = False
    spaced: bool = False  # white space follows it

    def value(self) -> Fraction:
        if self.text.startswith("0x"):
            return Fraction(int(self.text, 16))
        check_size(int(self.text.partition("e")[2] or 0))
        return Fraction(self.text.replace(",", ""))


def ambiguous(text: str, advice: str) -> ToolException:
    return ToolException(f"'{text[:40]}' is ambiguous: {advice}.")


def tokenize(expression: str) -> list[Token]:
    if len(expression) > MAX_LENGTH:
        raise ToolException(f"The expression is too long: the limit is {MAX_LENGTH} characters.")
    text = _plain_characters(expression)
    for pattern, advice in _AMBIGUITIES:
        if found := re.search(pattern, text):
            raise ambiguous(found[0], advice)
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return [
        Token(_SPELLINGS.get(m[0], m[0]), bool(m["number"]), text[m.end() : m.end() + 1].isspace())
        for m in _TOKEN.finditer(text)
    ]


def _plain_characters(text: str) -> str:
    # Normalising alone would turn 5² into 52 and 1½ into 11/2.
    text = re.sub("[⁺⁻]?[⁰¹²³⁴-⁹]+", r"^(\g<0>)", text)
    text = re.sub(r"(?:(\d+) ?)?([¼-¾⅐-⅞])", lambda m: f"({m[1] or 0}+{m[2]})", text)
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())
