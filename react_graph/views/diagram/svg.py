"""A picture as SVG, with no outside program. loop.css gives it its colours."""

from langgraph.constants import END

from react_graph.views.diagram.layout import MARGIN, Box, connect, flow, mono_width, place
from react_graph.views.diagram.picture import TOOL_NODE, Edge, Picture, shorten, title_of
from react_graph.views.markup import Markup, asset, tag

_CHIP, _GAP, _PAD = 24, 6, 12
_MANY_TOOLS, _WIDE = 24, 900


def to_svg(picture: Picture) -> str:
    boxes = place(picture)
    size = _extent(boxes)
    widest = max((_chip_width(tool.label) for tool in picture.listed), default=0)
    width = max(size.real, widest + 2 * (MARGIN + _PAD), _WIDE * (len(picture.tools) > _MANY_TOOLS))
    shift = (width - size.real) / 2
    boxes = {node: Box(box.centre + shift, box.width, box.height) for node, box in boxes.items()}
    tools, bottom = _tools(picture, boxes[TOOL_NODE], size.imag + 6, width)
    size = complex(width, bottom + MARGIN)
    parts = [
        tag("style", Markup(f"\n{asset('diagram/loop.css')}")),
        _rect("paper", 0j, size, 14),
        *_loop(picture, boxes),
        *tools,
    ]
    return _svg(picture, size, parts) + "\n"


def bare_loop(picture: Picture) -> Markup:
    """For a page that has loop.css and lists the tools itself."""
    boxes = place(picture)
    return _svg(picture, _extent(boxes), _loop(picture, boxes))


def _extent(boxes: dict[str, Box]) -> complex:
    right = max(box.corner.real + box.width for box in boxes.values())
    bottom = max(box.corner.imag + box.height for box in boxes.values())
    return complex(right + MARGIN, bottom + MARGIN + 4)


def _svg(picture: Picture, size: complex, parts: list[Markup]) -> Markup:
    width, height = round(size.real), round(size.imag)
    ways = (f"{title_of(e.source)} to {title_of(e.target)} {e.label}" for e in picture.edges)
    words = [f"The ReAct loop: {', '.join(way.strip() for way in ways)}", picture.standing]
    return tag(
        "svg.react-graph",
        (["\n", part] for part in parts),
        "\n",
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {width} {height}",
        width=width,
        height=height,
        role="img",
        aria_label="; ".join(filter(None, words)),
    )


def _loop(picture: Picture, boxes: dict[str, Box]) -> list[Markup]:
    return [
        *(_edge(picture, edge, boxes) for edge in picture.edges),
        *(_node(picture, node, box) for node, box in boxes.items()),
    ]


def _edge(picture: Picture, edge: Edge, boxes: dict[str, Box]) -> Markup:
    curved = edge.source in picture.loop or edge.target in picture.loop
    arrow = connect(boxes[edge.source], boxes[edge.target], curved=curved)
    count = "" if edge.taken is None else f"×{edge.taken}"
    if not curved:
        words = [
            _text("middle", arrow.middle + 3 - 13j, edge.condition),
            _text("middle.count", arrow.middle + 3 + 15j, count),
        ]
    else:
        along = arrow.end - arrow.start
        outward = along * -1j / abs(along)
        anchor = "middle" if abs(outward.real) < 0.3 else "" if outward.real > 0 else "right"
        label = [edge.condition, " " * bool(edge.condition), tag("tspan.count", count)]
        words = [_text(anchor, arrow.middle + 13 * outward, *label)] if edge.label else []
    return tag(
        f"g.edge.{'conditional' * bool(edge.condition)}.{'untaken' * (edge.taken == 0)}",
        tag("path", d=f"M{_points(arrow.start)} Q{_points(arrow.control, arrow.end)}"),
        tag("polygon", points=_points(*arrow.head)),
        words,
        data_source=edge.source,
        data_target=edge.target,
    )


def _node(picture: Picture, node: str, box: Box) -> Markup:
    size, here = complex(box.width, box.height), node == picture.here
    is_end = node != title_of(node)
    radius = box.height / 2 if is_end else 11
    return tag(
        f"g.node.{'terminal' if is_end else node}.{'lit' * here}",
        _rect("halo", box.corner - 4 - 4j, size + 8 + 8j, radius + 4),
        _rect("box", box.corner, size, radius),
        _text("middle.name", box.centre, title_of(node)),
        _flag(picture, node, box) if here else None,
        data_node=node,
    )


def _flag(picture: Picture, node: str, box: Box) -> Markup:
    """Where the run stands, on the side of the node that no edge uses."""
    status = picture.status or ""
    if node == TOOL_NODE:
        return _text("flag", box.centre + box.width / 2 + 12, status)
    if node == END:
        return _text("flag.right", box.centre + box.width / 2 + 4 - 30j, status)
    return _text("flag.middle", box.centre + (35j if node in picture.loop else -35j), status)


def _tools(picture: Picture, owner: Box, top: float, width: float) -> tuple[list[Markup], float]:
    """The panel of tools, and its lower edge."""
    widths = [_chip_width(tool.label) for tool in picture.listed]
    origin = complex(MARGIN + _PAD, top + 36)
    corners = [origin + at for at in flow(widths, width - 2 * origin.real, _CHIP + _GAP, _GAP)]
    bottom = corners[-1].imag + _CHIP + _PAD if corners else top + 38
    foot = owner.centre + owner.height * 0.5j
    parts = [
        tag("path.tie", d=f"M{_points(foot + 5j)} V{top}"),
        _rect("panel", complex(MARGIN, top), complex(width - 2 * MARGIN, bottom - top), 10),
        _text("heading", complex(origin.real, top + 19), picture.tools_title),
    ]
    for tool, corner, chip in zip(picture.listed, corners, widths, strict=True):
        words = [shorten(tool.name), tag("tspan.note", f" {tool.note}") if tool.note else ""]
        parts.append(
            tag(
                f"g.tool.{'called' * bool(tool.calls)}",
                tag("title", tool.name),
                _rect("", corner, complex(chip, _CHIP), 6),
                _text("middle", corner + complex(chip, _CHIP) / 2, *words),
            )
        )
    return parts, bottom


def _chip_width(label: str) -> float:
    return mono_width(label) + 16


def _rect(classes: str, corner: complex, size: complex, radius: float) -> Markup:
    x, y = corner.real, corner.imag
    return tag(f"rect.{classes}", x=x, y=y, width=size.real, height=size.imag, rx=radius)


def _text(classes: str, at: complex, *words: str) -> Markup:
    if not any(words):
        return Markup()
    return tag(f"text.{classes}", words, x=at.real, y=at.imag, dy=".35em")


def _points(*points: complex) -> str:
    return " ".join(f"{point.real:.1f},{point.imag:.1f}" for point in points)
