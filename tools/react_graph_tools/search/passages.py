"""Cut text into passages that are short enough for a small model to read."""

import re
from collections.abc import Iterable, Iterator

from react_graph_tools.search.words import CJK, indexed, terms

PASSAGE_BYTES = 500  # in UTF-8, which tracks a model's tokens better than characters do

_WRAPPED_CHINESE = re.compile(f"(?<=[{CJK}，。；、])[ \t]*\n[ \t]*(?=[{CJK}])")
# Where to cut, from best to worst: after a line, a sentence, a clause, a word.
_CUTS = [
    re.compile(pattern, re.DOTALL)
    for pattern in (r".*\n", r".*(?:[.!?] |[。！？])", r".*(?:[,;] |[，；、])", r".* ")
]


def one_line(text: str) -> str:
    return " ".join(_WRAPPED_CHINESE.sub("", text).split())


def split(paragraphs: Iterable[str]) -> Iterator[str]:
    text = "\n".join(filter(None, map(one_line, paragraphs)))
    start = 0
    while start < len(text):
        window = text[start : start + PASSAGE_BYTES].encode(errors="replace")[:PASSAGE_BYTES]
        passage = window.decode(errors="ignore")
        overlap = 0
        if start + len(passage) < len(text):
            cuts = (cut.match(passage, len(passage) // 3) for cut in _CUTS)
            if found := next(filter(None, cuts), None):
                passage = passage[: found.end()]
            else:
                overlap = 10  # The cut falls inside a word, which must be whole somewhere.
        start += len(passage) - overlap
        yield passage.strip()


def most_relevant(text: str, query: str) -> str:
    """The passage that holds the most of the query, or else the first."""
    wanted = terms(query)

    def score(passage: str) -> int:
        searchable = indexed(passage)
        return sum(len(term) for term in wanted if term in searchable)

    return max(split(text.split("\n\n")), key=score, default="")
