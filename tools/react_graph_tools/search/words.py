"""Search terms. Chinese has no spaces, so it is indexed as characters and overlapping pairs."""

import re
import unicodedata
from itertools import pairwise

MAX_TERMS = 64

# Chinese, Japanese kana and Korean.
CJK = "\u3041-\u30fa\u30fc\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\U00020000-\U000323af"

_RUN = re.compile(f"[{CJK}]+")
_WORD = re.compile(r"[^\W_]+")
_THOUSANDS = re.compile(r",(?<=\d,)(?=\d{3}(?!\d))")
_FILLER = re.compile(
    "a|an|and|are|as|at|be|by|can|do|does|for|from|how|i|in|is|many|much|my|of|on|or|our|s|"
    "that|the|to|was|we|what|when|where|which|who|why|with|you|什么|多少|怎么|如何|请问"
)


def indexed(text: str) -> str:
    """The text as FTS5 should see it. FTS5 itself splits and stems the other scripts."""
    return _RUN.sub(lambda run: f" {' '.join([*run[0], *_pairs(run[0])])} ", _fold(text))


def terms(query: str) -> list[str]:
    """The query's words and phrases. They hold only letters, digits and spaces."""
    text = _fold(query)
    found = [pair for run in _RUN.findall(text) for pair in _pairs(run) or [run]]
    for chunk in _RUN.sub(" ", text).split():
        words = _WORD.findall(chunk)
        # As a phrase too, so that INV-2026-17 ranks above other numbers of that year.
        found += [*words, " ".join(words)] if words else []
    telling = [term for term in found if not _FILLER.fullmatch(term)]
    return list(dict.fromkeys(telling or found))[:MAX_TERMS]


def _fold(text: str) -> str:
    return _THOUSANDS.sub("", unicodedata.normalize("NFKC", text).casefold())


def _pairs(run: str) -> list[str]:
    return [first + second for first, second in pairwise(run)]
