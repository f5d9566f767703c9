import pkgutil

import pytest

import react_graph_tools


def test_every_export_is_there_and_no_module_can_shadow_one():
    modules = {module.name for module in pkgutil.iter_modules(react_graph_tools.__path__)}
    for name in react_graph_tools.__all__:
        export = getattr(react_graph_tools, name)
        assert getattr(export, "__name__", None) == name or export.name == name
        assert name not in modules


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="serch_tool"):
        _ = react_graph_tools.serch_tool
