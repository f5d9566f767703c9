import html
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from langchain_core.runnables import RunnableLambda

from diagrams.generate import FOLDER, generate
from react_graph import create_react_graph
from react_graph.errors import ConfigError, MissingExtraError
from react_graph.testing import ScriptedModel
from react_graph.views import draw, draw_run
from tests.views.threads import HOSTILE, Thread, call, calls, named, run_saying

FORMATS = ["mermaid", "dot", "svg"]


def diagram_of(*names):
    return draw(create_react_graph(ScriptedModel([]), named(*names)))


def texts(svg):
    return [
        "".join(t.itertext()).strip() for t in ElementTree.fromstring(svg).iterfind(".//{*}text")
    ]


@pytest.fixture
def pygraphviz(missing):
    try:
        import pygraphviz
    except ImportError:
        missing("the png extra is not installed")
    return pygraphviz


@pytest.mark.parametrize("format", FORMATS)
def test_each_format_labels_the_conditions_and_lists_the_tools(format):
    text = getattr(draw(Thread().graph), format)()
    for words in ("calls", "answer or limit", "5 tools", "hand_over", "(approval)", "observe"):
        assert words in text
    assert "×" not in text


@pytest.mark.parametrize("format", FORMATS)
def test_each_format_shows_counts_and_where_a_run_stands(format):
    thread = Thread(calls(call("look", key="a")), calls(call("pay", amount=1))).send()
    text = re.sub(
        "<[^>]*>", " ", getattr(draw(thread.graph, thread.run), format)().replace("=<", "")
    )
    for pattern in (r"calls\s+×2", r"answer or limit\s+×0", r"act\s+paused", r"look\s+×1"):
        assert re.search(pattern, text)


def test_a_stored_run_alone_gives_the_same_picture_as_its_graph():
    thread = Thread(calls(call("pay", amount=1))).send()
    assert draw_run(thread.run).mermaid() == draw(thread.graph, thread.run).mermaid()
    assert "pay (approval)" in draw_run(thread.run).mermaid()


def test_a_node_added_to_the_graph_is_drawn():
    builder = Thread().graph.builder
    builder.edges.remove(("finish", "__end__"))
    builder.add_node("audit", lambda state: None).add_edge("finish", "audit")
    diagram = draw(builder.add_edge("audit", "__end__").compile())
    assert "finish --> audit" in diagram.mermaid()
    assert "audit" in texts(diagram.svg())


def test_a_notebook_displays_the_svg():
    assert "No tools" in texts(diagram_of()._repr_svg_())


def test_a_hundred_tools_fit_the_picture_and_do_not_overlap():
    names = [f"{'天气' * (n % 5)}tool_{n}" for n in range(99)] + ["长" * 300]
    svg = diagram_of(*names).svg()
    assert {*names[:99], "长" * 31 + "…"} <= {*texts(svg)}
    root = ElementTree.fromstring(svg)
    chips = [
        [float(g.find("{*}rect").get(key)) for key in ("x", "y", "width", "height")]
        for g in root.findall("{*}g[@class='tool']")
    ]
    assert len(chips) == 100
    for index, (x, y, width, height) in enumerate(chips):
        assert x + width < float(root.get("width"))
        assert y + height < float(root.get("height"))
        assert all(x2 > x + width or y2 > y + height for x2, y2, *_ in chips[index + 1 :])


@pytest.mark.parametrize("name", HOSTILE)
def test_a_name_stays_text_in_svg_and_mermaid(name):
    diagram = draw_run(run_saying(name))
    assert f"{name} ×2" in texts(diagram.svg())
    label = re.search(r'tools\["1 tool<br>([\w #;(),×]*)"\]\n', diagram.mermaid())[1]
    assert html.unescape(label.replace("#", "&#")) == f"{name} ×2"


@pytest.mark.parametrize("name", HOSTILE)
def test_a_name_stays_text_in_graphviz(name, pygraphviz):
    graph = pygraphviz.AGraph(string=draw_run(run_saying(name)).dot())
    assert len(graph.nodes()) == 7
    assert f"{name} ×2" in texts(graph.draw(format="svg", prog="dot"))


@pytest.mark.parametrize("format", FORMATS)
def test_escape_codes_are_spelt_out(format):
    text = getattr(draw_run(run_saying("\x1b[31m\x00\ud800\u202e\n")), format)()
    assert text.replace("\n", "").isprintable()
    assert "x1b" in text


def test_save_chooses_the_format_by_suffix(tmp_path):
    diagram = diagram_of("天气")
    for name, text in {
        "a.SVG": diagram.svg(),
        "a.mmd": diagram.mermaid(),
        "a.gv": diagram.dot(),
    }.items():
        assert diagram.save(tmp_path / name).read_text("utf-8") == text
    with pytest.raises(ConfigError, match=r"'a\.pdf'.*\.svg"):
        diagram.save(tmp_path / "a.pdf")


def test_png_without_its_extra_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    with pytest.raises(MissingExtraError, match=r"\[png\]"):
        diagram_of().save(tmp_path / "a.png")
    assert not (tmp_path / "a.png").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems come with the fonts.")
def test_png_warns_only_of_characters_that_no_font_has(pygraphviz, monkeypatch, recwarn):
    monkeypatch.setattr(subprocess, "check_output", lambda *args, **kwargs: "20-7e a0-17f 5929 ")
    assert diagram_of("天").png().startswith(b"\x89PNG")
    assert not recwarn
    with pytest.warns(UserWarning, match="No font was found for '气'"):
        diagram_of("天气").png()


def test_another_kind_of_runnable_is_refused():
    with pytest.raises(ConfigError, match="create_react_graph, not a RunnableLambda"):
        draw(RunnableLambda(str))


def test_the_diagrams_folder_is_up_to_date(tmp_path):
    generate(tmp_path)
    made = {path.name: path.read_text("utf-8") for path in tmp_path.iterdir()}
    kept = {
        p.name: p.read_text("utf-8") for name in ("loop", "run") for p in FOLDER.glob(f"{name}.*")
    }
    assert kept == made, "Run `make diagrams`."


def test_the_example_in_the_manual_runs(tmp_path, monkeypatch):
    manual = (FOLDER.parent / "docs/viewing.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], {})
    assert "calculator ×1" in texts((tmp_path / "run.svg").read_text("utf-8"))
    assert "react-graph fork sum --step 2" in (tmp_path / "run.html").read_text("utf-8")
