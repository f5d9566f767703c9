"""Build HTML and SVG so that any plain string stays text."""

import html
import re
from collections.abc import Iterable
from importlib.resources import files
from typing import TypeAlias

# Controls, overrides of direction, and what XML or UTF-8 cannot hold.
_UNSEEN = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


class Markup(str):
    """Already escaped."""


Content: TypeAlias = "str | Iterable[Content] | None"


def visible(text: str) -> str:
    r"""An escape code becomes the four characters `\x1b`, and so on."""
    return _UNSEEN.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def join(content: Content) -> Markup:
    if isinstance(content, Markup):
        return content
    if isinstance(content, str):
        return Markup(html.escape(visible(content)))
    return Markup("".join(map(join, content or ())))


def tag(selector: str, /, *content: Content, **attributes: str | float | None) -> Markup:
    """`tag("p.note", text, data_step=1)` is `<p class="note" data-step="1">text</p>`."""
    name, *classes = filter(None, selector.split("."))
    written = "".join(
        f' {key.replace("_", "-")}="{join(value) if isinstance(value, str) else round(value, 1)}"'
        for key, value in {"class": " ".join(classes) or None, **attributes}.items()
        if value is not None
    )
    return Markup(f"<{name}{written}>{join(content)}</{name}>")


def asset(path: str) -> str:
    return files(__package__).joinpath(path).read_text(encoding="utf-8")
