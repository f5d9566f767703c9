"""Finding whole values in an answer. It shares no code with the product that it judges."""

import re
import unicodedata

from benchmarks.agents.task import Fact

_WORDS = ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven"]
_SPELT = {word: value for value, word in enumerate(_WORDS, 2)}
# Chinese puts no space around a value, so only ASCII can run on into one.
_BEFORE = r"(?<![a-z0-9_])(?<![a-z0-9][-.:@])"
_AFTER = r"(?![a-z0-9_]|[-.:@][a-z0-9])"
_NUMBER = re.compile(
    r"(?<![a-z0-9_])(?<![a-z]-)(?<!\d\.)-?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?"
    rf"|\b(?:{'|'.join(_WORDS)})\b"
)
_LIST_MARKER = re.compile(r"^\s*\d[.)]\s", re.MULTILINE)


def plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    return _LIST_MARKER.sub("", text.replace("**", "").replace("`", ""))


def numbers(text: str) -> list[tuple[int, float]]:
    """Each number, after its position in `plain(text)`."""
    return [
        (found.start(), _SPELT.get(found[0]) or float(found[0].replace(",", "")))
        for found in _NUMBER.finditer(plain(text))
    ]


def positions(text: str, fact: Fact) -> list[int]:
    """Where `plain(text)` holds the fact. 180 is not in 1,800, nor `admin` in `admins`."""
    if not isinstance(fact, str):
        return [start for start, value in numbers(text) if abs(value - fact) < 1e-6]
    spellings = (
        _BEFORE * word[0].isascii() + re.escape(word) + _AFTER * word[-1].isascii()
        for word in plain(fact).split("|")
    )
    return [found.start() for found in re.finditer("|".join(spellings), plain(text))]
