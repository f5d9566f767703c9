"""Whole values in a user's text, in scripts with spaces and without."""

import re
import unicodedata

MAX_PHRASE = 8
"""The most words, or Chinese characters, in a phrase."""
MAX_SEARCHED = 4000
"""Only this many words from each end of a long message become phrases."""

# Thai, kana, Chinese and Hangul put no space around a value, so each character stands alone.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff"
_LETTER = rf"[^\W{_UNSPACED}]"
_JOINER = r"[-.@]"
_WORD = re.compile(rf"{_LETTER}+(?:{_JOINER}{_LETTER}+)*|[{_UNSPACED}]")
_QUOTED = re.compile(rf"(?<!{_LETTER})[\"'`“‘「『《]([^\n]{{1,80}}?)[\"'`”’」』》](?!{_LETTER})")
_ID_LIKE = re.compile(r"[\d_@]|^[A-Z-]{2,}$")


def holds_whole(text: str, value: str) -> bool:
    """903 is not in `9031` or `903.5`, while 77 is in `订单77。`. Case and width are ignored."""
    value = _plain(value).casefold()
    if not value.strip():
        return False
    before = rf"(?<!{_LETTER})(?<!{_LETTER}{_JOINER})" if re.match(_LETTER, value) else ""
    after = rf"(?!{_JOINER}?{_LETTER})" if re.match(_LETTER, value[-1]) else ""
    return re.search(before + re.escape(value) + after, _plain(text).casefold()) is not None


def phrases(text: str) -> list[str]:
    """Every word and short run of words, as written, and whatever is in quotes."""
    text = _plain(text)
    spans = [word.span() for word in _WORD.finditer(text)]
    del spans[MAX_SEARCHED:-MAX_SEARCHED]
    runs = (
        text[start:end]
        for first, (start, _) in enumerate(spans)
        for _, end in spans[first : first + MAX_PHRASE]
        if end - start <= 200
    )
    return [*dict.fromkeys([*runs, *_QUOTED.findall(text)])]


def id_like(text: str) -> tuple[str, ...]:
    """Words with a digit, `_` or `@`, words in capitals, and whatever is in quotes."""
    text = _plain(text)
    return (*filter(_ID_LIKE.search, _WORD.findall(text)), *_QUOTED.findall(text))


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text)
