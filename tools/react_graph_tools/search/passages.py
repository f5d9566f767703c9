"""Cut text into passages that are short enough for a small model to read."""

import re
from collections.abc import Iterable, Iterator

from react_graph_tools.search.words import CJK, indexed, terms

PASSAGE_BYTES = 500  # in UTF-8, which tracks a model's tokens better than characters do

# Terminal colours, as in a saved log, and other marks that a reader would not see.
_CONTROLS = re.compile(r"\x1b\[[\d;]*[A-Za-z]|[\x00-\x08\x0e-\x1b\x7f\xad\u200b\ufeff]")
_WRAPPED_CHINESE = re.compile(f"(?<=[{CJK}，。；、])[ \t]*\n[ \t]*(?=[{CJK}])")
_SENTENCE_CUTS = [re.compile(r".*\n", re.DOTALL), re.compile(r".*(?:[.!?] |[。！？])", re.DOTALL)]
_WORD_CUT = re.compile(r".*[ ，；、]", re.DOTALL)
_OVERLAP = 30


def one_line(text: str) -> str:
    return " ".join(_WRAPPED_CHINESE.sub("", _CONTROLS.sub("", text)).split())


def split(paragraphs: Iterable[str]) -> Iterator[str]:
    text = "\n".join(filter(None, map(one_line, paragraphs)))
    start = 0
    while start < len(text):
        window = text[start : start + PASSAGE_BYTES].encode(errors="replace")[:PASSAGE_BYTES]
        passage = window.decode(errors="ignore")
        overlap = 0
        if start + len(passage) < len(text):
            passage, overlap = _cut(passage)
        start += len(passage) - overlap
        yield passage.strip()


def _cut(window: str) -> tuple[str, int]:
    """End a passage as late and as neatly as can be, and say how much the next one repeats."""
    earliest = len(window) // 3
    for pattern in _SENTENCE_CUTS:
        if found := pattern.match(window, earliest):
            return window[: found.end()], 0
    if found := _WORD_CUT.match(window, earliest):
        window = window[: found.end()]
    # The cut is inside a sentence, so the words on each side of it must be together somewhere.
    return window, _OVERLAP - window[-_OVERLAP:-1].find(" ") - 1


def most_relevant(text: str, query: str) -> str:
    """The passage that holds the most of the query, or else the first."""
    wanted = terms(query)

    def score(passage: str) -> int:
        searchable = indexed(passage)
        return sum(len(term) for term in wanted if term in searchable)

    return max(split(text.split("\n\n")), key=score, default="")
