"""Text files as people save them: in UTF-8, UTF-16, GB18030 or Windows-1252, with any line ends.

Statistical detectors need a few hundred bytes, and a settings file or a list of names may hold
two non-ASCII letters. So the few encodings are told apart by how their bytes are laid out.
"""

import codecs
import re
import stat
from collections.abc import Callable
from pathlib import Path

from react_graph_tools.errors import SetupError

MAX_BYTES = 100_000_000
_SAMPLE = 20_000

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "UTF-32-LE",
    codecs.BOM_UTF32_BE: "UTF-32-BE",
    codecs.BOM_UTF16_LE: "UTF-16-LE",
    codecs.BOM_UTF16_BE: "UTF-16-BE",
    codecs.BOM_UTF8: "UTF-8",
    "\ufeff".encode("gb18030"): "GB18030",
}
_SIGNATURES = {
    b"PK\x03\x04": "a ZIP archive or an Office document",
    b"\xd0\xcf\x11\xe0": "an Office document",
    b"%PDF-": "a PDF",
    b"\x1f\x8b": "a gzip archive",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
}
_CONTROL = re.compile(r"[\x00-\x07\x0e-\x19\x1c-\x1f]")
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
# Latin, Greek, Cyrillic, Armenian, Hebrew and Arabic, each with the common signs.
_ALPHABETS = ("À-ſȘ-ț", "Ά-ώ", "Ѐ-џҐґ\\u0301", "Ա-֊", "\\u05b0-\\u05f4", "\\u0600-\\u06ff")
_ONE_ALPHABET = re.compile("|".join([".", *(f"[\xa0-¿×÷{letters}]+" for letters in _ALPHABETS)]))
_WESTERN_PUNCTUATION = "‘’“”«»–—…\xa0"


def read_text(path: Path, *, max_bytes: int = MAX_BYTES) -> str:
    """The file's text, as `decode` gives it. A SetupError names the file and the cause."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise SetupError("it is a folder" if path.is_dir() else "it is not a regular file")
        if status.st_size > max_bytes:
            raise SetupError(f"it has {status.st_size:,} bytes, and the limit is {max_bytes:,}")
        return decode(path.read_bytes())
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise SetupError(f"Cannot read {path}: {cause}.") from None


def decode(data: bytes) -> str:
    """The text in `data`, with no byte order mark and with `\\n` for every line end."""
    text = _decode(data).lstrip("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _decode(data: bytes) -> str:
    for signature, kind in _SIGNATURES.items():
        if data.startswith(signature):
            raise SetupError(f"it is {kind}, not text")
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return _strictly(data, encoding)
    if _is_binary(data):
        text = _utf16(data)
        if text is None:
            raise SetupError("it holds binary data, not text")
        return text
    readers: tuple[Callable[[bytes], str | None], ...] = (_utf8, _chinese, _western, _utf16)
    for reader in readers:
        if (text := reader(data)) is not None:
            return text
    raise SetupError("its encoding is not UTF-8, UTF-16, GB18030 or Windows-1252; save it as UTF-8")


def _strictly(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise SetupError(f"it is {encoding}, but line {line} is damaged or cut short") from None


def _attempt(data: bytes, encoding: str) -> str | None:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError:
        return None


def _is_binary(data: bytes) -> bool:
    head = data[:_SAMPLE].decode("latin-1")
    return b"\0" in data or len(_CONTROL.findall(head)) > len(head) / 20


def _utf8(data: bytes) -> str | None:
    text = _attempt(data, "utf-8")
    if text is None:
        # Read as another encoding, one stray byte would garble all the rest without a word.
        rough = data.decode("utf-8", "replace")
        bad = rough.count("\ufffd")
        good = len(rough) - len(rough.encode("ascii", "ignore")) - bad
        by_chance = good < 4 and not re.search("[A-Za-z][À-ÿ]", rough) and _chinese(data)
        if good >= 2 * bad and not (by_chance or _attempt(data, "gb2312")):
            return _strictly(data, "UTF-8")
    elif not text.isascii() and _is_gibberish(text) and _attempt(data, "gb2312"):
        return None
    return text


def _is_gibberish(text: str) -> bool:
    """A few Chinese names are valid UTF-8 too: 谢伟 reads as a Cyrillic and a Greek letter."""
    return all(
        max(run[0]) < "\u0800"
        and not _ONE_ALPHABET.fullmatch(run[0])
        and not re.search("[A-Za-z]", text[max(run.start() - 1, 0) : run.end() + 1])
        for run in _NON_ASCII.finditer(text)
    )


def _chinese(data: bytes) -> str | None:
    text = _attempt(data, "gb18030")
    if text is None or (_western_share(data) > 0.5 and _attempt(data, "cp1252")):
        return None
    # Big5 and Shift JIS decode too, but to rare characters. A short name may hold one or two.
    chars = "".join(_NON_ASCII.findall(text))[:_SAMPLE]
    rare = sum(not _is_everyday(char) for char in chars)
    return text if rare <= max(2, len(chars) / 4) else None


def _western(data: bytes) -> str | None:
    text = _attempt(data, "cp1252")
    if text is None or _CONTROL.search(text):
        return None
    # Russian or Greek in its own code page would read as whole words of accented letters.
    runs = _NON_ASCII.findall(text)
    in_words = sum(len(run) for run in runs if len(run) > 3 and len({*run}) > 2)
    return text if in_words <= sum(map(len, runs)) / 2 else None


def _western_share(data: bytes) -> float:
    """Western text has its high bytes alone, or as a pair of letters within an ASCII word."""
    text = data.decode("cp1252", "replace")
    western = total = 0
    for run in _NON_ASCII.finditer(text):
        start, end = run.span()
        word = text[max(start - 1, 0) : end + 1]
        letters = "".join(char for char in word if char.isalpha())
        total += end - start
        if end - start == 1 or (
            end - start == 2
            and any(char.isascii() for char in letters)
            and (letters.isupper() or letters[1:] == letters[1:].lower())
            and all(char.isalpha() or char in _WESTERN_PUNCTUATION for char in run[0])
        ):
            western += end - start
        if total > _SAMPLE:
            break
    return western / max(total, 1)


def _utf16(data: bytes) -> str | None:
    texts = [
        text
        for encoding in ("utf-16-le", "utf-16-be")
        if (text := _attempt(data, encoding)) and not _CONTROL.search(text)
    ]
    best = max(texts, key=_ordinariness, default=None)
    return best if best and _ordinariness(best) >= 0.8 else None


def _ordinariness(text: str) -> float:
    # ASCII counts double: with its bytes swapped, it reads as Chinese characters.
    head = text[:_SAMPLE]
    return sum(2 if char < "\u0700" else _is_everyday(char) for char in head) / len(head)


def _is_everyday(char: str) -> bool:
    """Whether it is Latin, punctuation, or a simplified or common traditional character."""
    if char < "\u0250" or "\u2000" <= char <= "\u303f" or "\uff00" <= char <= "\uffef":
        return True
    return "\u4e00" <= char <= "\u9fff" and bool(
        char.encode("gb2312", "ignore") or b"\xa4" <= char.encode("big5", "ignore") < b"\xc7"
    )
