"""PNG, by the Graphviz that pygraphviz bundles."""

import subprocess
import sys
import warnings

from react_graph.errors import MissingExtraError


def to_png(dot: str) -> bytes:
    try:
        import pygraphviz
    except ImportError:
        raise MissingExtraError("Drawing a PNG", "png") from None
    if lacking := _without_font(dot):
        warnings.warn(
            f"No font was found for {lacking[:8]!r}, so the PNG may show boxes in its place. "
            "Install one (for Chinese on Debian, fonts-wqy-microhei), or save as SVG.",
            stacklevel=3,
        )
    graph = pygraphviz.AGraph(string=dot)
    graph.graph_attr["dpi"] = 144
    return bytes(graph.draw(format="png", prog="dot"))


def _without_font(text: str) -> str:
    """Graphviz draws a box for such a character, and says nothing."""
    if sys.platform in ("darwin", "win32"):  # They come with fonts for every common script.
        return ""
    try:
        listing = subprocess.check_output(["fc-list", "-f", "%{charset} "], text=True, timeout=20)
    except (OSError, subprocess.SubprocessError):
        listing = "0-24f 2026"  # With no way to ask, assume only Latin letters.
    spans = [[int(end, 16) for end in span.split("-")] for span in set(listing.split())]
    return "".join(
        char
        for char in dict.fromkeys(text)
        if char.isprintable() and not any(span[0] <= ord(char) <= span[-1] for span in spans)
    )
