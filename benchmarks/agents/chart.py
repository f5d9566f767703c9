"""Success as an SVG bar chart. It paints its own background, so it reads on any page."""

from html import escape

from benchmarks.agents.report import Board, solved, wilson

_LEFT, _BAR, _TOP, _ROW, _WIDTH = 250, 340, 48, 30, 700
_STYLE = """
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.title { font-weight: 600 } .page { fill: #fff } .grid { stroke: #d8dee4 }
.first { fill: #54aeff } .other { fill: #afb8c1 } .range { stroke: #1f2328; fill: none }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .page { fill: #0d1117 } .grid { stroke: #30363d }
  .first { fill: #1f6feb } .other { fill: #59636e } .range { stroke: #e6edf3 }
}
"""


def chart(board: Board, model: str) -> str:
    bottom = _TOP + _ROW * len(board)
    title = escape(f"Tasks solved with the model {model}, and 95% intervals")
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{_WIDTH}" '
        f'viewBox="0 0 {_WIDTH} {bottom + 34}">',
        f"<title>{title}</title><style>{_STYLE}</style>",
        '<rect class="page" width="100%" height="100%" rx="6"/>',
        f'<text class="title" x="16" y="28">{title}</text>',
    ]
    for share in (0, 0.25, 0.5, 0.75, 1):
        parts += [
            f'<path class="grid" d="M{_x(share)} {_TOP}V{bottom}"/>',
            f'<text x="{_x(share)}" y="{bottom + 18}" text-anchor="middle">{share:.0%}</text>',
        ]
    for number, (name, results) in enumerate(board.items()):
        right, total, y = solved(results.values()), len(results), _TOP + _ROW * number + _ROW // 2
        low, high = map(_x, wilson(right, total))
        parts += [
            f'<text x="{_LEFT - 10}" y="{y + 4}" text-anchor="end">{escape(name)}</text>',
            f'<rect class="{"other" if number else "first"}" x="{_LEFT}" y="{y - 9}" '
            f'width="{_x(right / total) - _LEFT}" height="18"/>',
            f'<path class="range" d="M{low} {y - 4}v8m0 -4H{high}m0 -4v8"/>',
            f'<text x="{_x(1) + 12}" y="{y + 4}">{right / total:.0%} ({right}/{total})</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])


def _x(share: float) -> int:
    return round(_LEFT + _BAR * share)
