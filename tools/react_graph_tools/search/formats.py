"""Read text, Markdown and HTML into a title and sections."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from html.parser import HTMLParser

from react_graph_tools.search.passages import one_line

MAX_TITLE = 120

_SHORT_LINE_BYTES = 50
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(\w[\w -]*:.*?\n)---[ \t]*$", re.DOTALL | re.MULTILINE)
_HEADING = re.compile(r" {0,3}#{1,6}\s+(.*)")
_UNDERLINE = re.compile(r"={3,}|-{3,}")
_ROW_OR_ITEM = re.compile(r"\s*(?:[-*+•] |\d+[.)] |\|)")

_UNSEEN_TAGS = re.compile("script|style|template|noscript|svg|nav")
_BLOCK_TAGS = re.compile(
    "p|div|br|hr|li|[uod]l|d[dt]|tr|table|caption|pre|blockquote|section|article|header|footer|"
    "main|aside|figure|figcaption|details|summary|address|option|body"
)


@dataclass
class Section:
    heading: str = ""
    paragraphs: list[str] = field(default_factory=list)


@dataclass
class Document:
    title: str = ""
    sections: list[Section] = field(default_factory=lambda: [Section()])


def read_plain(text: str) -> Document:
    lines = text.strip().split("\n")
    stands_alone = len(lines) > 1 and not lines[1].strip("=- \t")
    title = one_line(lines[0]) if stands_alone and len(lines[0]) <= MAX_TITLE else ""
    # A long line was probably wrapped, while a short one ends where its writer meant it to.
    marked = (line + ("\n" if len(line.encode()) < _SHORT_LINE_BYTES else "") for line in lines)
    return Document(title, [Section("", re.split(r"\n[ \t]*\n", "\n".join(marked)))])


def read_markdown(text: str) -> Document:
    document = Document()
    text = text.lstrip()
    if front := _FRONT_MATTER.match(text):
        title = re.search(r"^title:(.*)", front[1], re.MULTILINE | re.IGNORECASE)
        document.title = title[1].strip(" \"'") if title else ""
        text = text[front.end() :]
    lines: list[str] = []
    in_code = False
    for line in [*text.split("\n"), ""]:
        is_fence = line.lstrip().startswith(("```", "~~~"))
        in_code ^= is_fence
        marked = None if in_code else _HEADING.match(line)
        underlined = not in_code and len(lines) == 1 and _UNDERLINE.fullmatch(line.strip())
        heading = marked[1].rstrip().removesuffix(" #") if marked else underlined and lines.pop()
        if heading or is_fence or not line.strip() or _ROW_OR_ITEM.match(line):
            document.sections[-1].paragraphs.append("\n".join(lines))
            lines = []
        if heading:
            document.sections.append(Section(heading))
        elif line.strip() and not is_fence:
            lines.append(line)
    return document


def read_html(text: str) -> Document:
    page = _Page()
    # The parser gives up on a malformed <![ section, which browsers read as a comment.
    text = text.replace("<![", "<!?[")
    # Python refuses to read thousands of digits, and no character has even ten.
    text = re.sub(r"&#\d{10,};?", "", text)
    # A last tag flushes the text. close() would too, but takes quadratic time on unclosed tags.
    page.feed(text + "<p>")
    page.end_block()
    return page.document


def without_tags(html: str) -> str:
    sections = read_html(html).sections
    return one_line(" ".join(text for s in sections for text in (s.heading, *s.paragraphs)))


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.document = Document()
        self.text: list[str] = []
        self.unseen: list[str] = []  # the tag that hides the text, once for each level open
        self.in_heading = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if self.unseen:
            self.unseen += [tag] if tag == self.unseen[0] else []
        elif _UNSEEN_TAGS.fullmatch(tag):
            self.unseen.append(tag)
        elif tag in ("td", "th") and self.text:
            self.handle_data(" | ")
        elif tag == "br" and self.in_heading:
            self.handle_data(" ")
        elif _BLOCK_TAGS.fullmatch(tag) or re.fullmatch(r"h\d|title", tag):
            self.end_block()
            self.in_heading = bool(re.fullmatch(r"h\d", tag))

    def handle_endtag(self, tag: str) -> None:
        if self.unseen:
            if tag == self.unseen[0]:
                self.unseen.pop()
        elif tag == "title":
            self.document.title = self.take_text()
        elif re.fullmatch(r"h\d", tag):
            self.document.sections.append(Section(self.take_text()))
            self.in_heading = False
        elif _BLOCK_TAGS.fullmatch(tag):
            self.end_block()

    def handle_data(self, data: str) -> None:
        if not self.unseen and (self.text or data.strip()):
            self.text.append(data)

    def end_block(self) -> None:
        self.document.sections[-1].paragraphs.append(self.take_text())

    def take_text(self) -> str:
        text, self.text = "".join(self.text), []
        return one_line(text)


READERS: dict[str, Callable[[str], Document]] = {
    ".txt": read_plain,
    ".text": read_plain,
    ".rst": read_plain,
    ".md": read_markdown,
    ".markdown": read_markdown,
    ".html": read_html,
    ".htm": read_html,
}
