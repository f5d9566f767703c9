"""Turn schemas as people write them into valid JSON Schema 2020-12, or say what is wrong."""

import math
import re
from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from pydantic_core import PydanticSerializationError, to_jsonable_python

from react_graph.protocol.shapes import MAX_DEPTH, tree
from react_graph.protocol.spec import Schema
from react_graph.protocol.walk import (
    SchemaFault,
    descend,
    inline,
    map_children,
    resolve,
    types_of,
    without,
)

_TYPE_NAMES = {
    "dict": "object",
    "float": "number",
    "tuple": "array",
    "list": "array",
    "str": "string",
    "int": "integer",
    "bool": "boolean",
}
# JavaScript's Unicode classes and named groups are valid in a schema, but `re` cannot run them.
_JAVASCRIPT_ONLY = re.compile(r"\\[pPu]\{|\(\?<[A-Za-z_]")


def normalise(schema: Any) -> Schema:
    """A checked copy of a schema. Raises `SchemaFault`."""
    if not isinstance(schema, dict):
        raise SchemaFault(f"it is a {type(schema).__name__}, not an object")
    try:
        root: Schema = _mend(schema, 0)
        Draft202012Validator.check_schema(root)
        _check_references(root)
        tree(root)
    except SchemaError as error:
        raise SchemaFault(f"{error.message[:200]} at {error.json_path[:200]!r}") from None
    except RecursionError:
        raise SchemaFault(f"it is nested more than {MAX_DEPTH} deep") from None
    return root


def as_parameters(schema: Any) -> Schema:
    """A checked object schema that lists every parameter itself, the required ones first."""
    root = normalise(schema)
    whole = inline(root, root)
    if "object" not in (types_of(whole) or ["object"]):
        raise SchemaFault(f"parameters must be an object, not {whole['type']!r}")
    listed = whole.get("properties", {})
    listed = listed | {k: v for k, v in _in_branches(whole, root).items() if k not in listed}
    required = whole.get("required", [])
    listed |= {name: {} for name in required if name not in listed}
    # Python wants defaults last. One order here serves stubs, grammars and positional arguments.
    ordered = {name: listed[name] for name in sorted(listed, key=lambda name: name not in required)}
    return {**without(whole, "title", "description"), "type": "object", "properties": ordered}


def _in_branches(schema: Schema, root: Schema) -> dict[str, Schema]:
    """The parameters that only the branches of a union or a condition name."""
    branches = [*schema.get("anyOf", []), *schema.get("oneOf", [])]
    branches += [schema[key] for key in ("then", "else") if key in schema]
    found: dict[str, list[Schema]] = {}
    for branch in (inline(branch, root) for branch in branches):
        for name, child in (_in_branches(branch, root) | branch.get("properties", {})).items():
            if child not in found.setdefault(name, []):
                found[name].append(child)
    return {
        name: kinds[0] if len(kinds) == 1 else {"anyOf": kinds} for name, kinds in found.items()
    }


def _mend(schema: Any, depth: int) -> Any:
    if not isinstance(schema, dict):
        return schema
    if depth > MAX_DEPTH:
        raise RecursionError
    # Without `$id` and `$schema`, every reference is relative to the root and there is one draft.
    node = without(schema, "$id", "$schema")
    for mend in _MENDS:
        mend(node)
    node = map_children(node, lambda child: _mend(child, depth + 1))
    if isinstance(node.get("properties"), dict):
        if not all(isinstance(name, str) for name in node["properties"]):
            raise SchemaFault("a property's name is not a string")
        # Callers read and narrow a property's keywords, which `true` does not have.
        node["properties"] = {k: {} if v is True else v for k, v in node["properties"].items()}
    return node


def _data(node: Schema) -> None:
    for key in [key for key in ("default", "enum", "const", "required") if key in node]:
        try:
            node[key] = to_jsonable_python(node[key])
            plain = _finite(node[key])
        except (PydanticSerializationError, ValueError):
            plain = False
        if not plain and key != "default":
            raise SchemaFault(f"its {key} is not JSON")
        if not plain:
            del node[key]
    if node.get("description", "") is None:
        del node["description"]
    if _JAVASCRIPT_ONLY.search(str(node.get("pattern"))):
        del node["pattern"]


def _finite(value: Any) -> bool:
    if isinstance(value, dict | list):
        return all(map(_finite, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, float) or math.isfinite(value)


def _type_names(node: Schema) -> None:
    stated = node.get("type")
    names: list[Any] = stated if isinstance(stated, list) else [stated]
    if not all(isinstance(name, str) for name in names):
        return
    kinds = list(dict.fromkeys(_TYPE_NAMES.get(name.lower(), name.lower()) for name in names))
    if "any" in kinds:
        del node["type"]
    else:
        node["type"] = kinds[0] if len(kinds) == 1 else kinds


def _required_flags(node: Schema) -> None:
    """Draft 3, and many a hand-written tool, put `"required": true` on the property."""
    listed, required = node.get("properties"), node.get("required", [])
    if isinstance(required, bool):
        del node["required"]
        required = []
    if isinstance(listed, dict) and isinstance(required, list):
        flagged = [
            k for k, v in listed.items() if isinstance(v, dict) and v.get("required") is True
        ]
        if flagged:
            node["required"] = required + [name for name in flagged if name not in required]


def _older_drafts(node: Schema) -> None:
    if isinstance(node.get("items"), list):
        node["prefixItems"] = node.pop("items")
        if "additionalItems" in node:
            node["items"] = node.pop("additionalItems")
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(node.get(flag), bool) and node.pop(flag) and bound in node:
            node[flag] = node.pop(bound)


def _nullable(node: Schema) -> None:
    """OpenAPI's way to allow null."""
    if node.pop("nullable", None) is True and isinstance(node.get("type"), str | list):
        node["type"] = [kind for kind in types_of(node) if kind != "null"] + ["null"]
        if isinstance(node.get("enum"), list) and None not in node["enum"]:
            node["enum"] = [*node["enum"], None]


def _enum_of_items(node: Schema) -> None:
    """No array equals a scalar, so an array's enum of scalars can only mean its items."""
    values, items = node.get("enum"), node.get("items", {})
    if node.get("type") != "array" or not isinstance(values, list) or not isinstance(items, dict):
        return
    if not any(isinstance(value, list) for value in values):
        node["items"] = {**items, "enum": node.pop("enum")}


def _enum_default(node: Schema) -> None:
    """A default such as "N/A" is a value that the tool takes, though its enum may forget it."""
    values, default = node.get("enum"), node.get("default")
    if isinstance(values, list) and values and default is not None and default not in values:
        node["enum"] = [*values, default]


_MENDS = (
    _data,
    _type_names,
    _required_flags,
    _older_drafts,
    _nullable,
    _enum_of_items,
    _enum_default,
)


def _check_references(root: Schema) -> None:
    nodes = list(descend(root))
    checked = {id(node) for node in nodes}
    for node in nodes:
        if "$dynamicRef" in node:
            raise SchemaFault("$dynamicRef is not supported; use $ref")
        if "$ref" in node and id(target := resolve(node["$ref"], root)) not in checked:
            # It lies outside the keywords that hold schemas, as under OpenAPI's "components".
            Draft202012Validator.check_schema(target)
            nodes.extend(descend(target))
            checked.add(id(target))
    cleared: set[str] = set()
    for node in nodes:
        _refuse_circles(node, root, (), cleared)


def _refuse_circles(node: Any, root: Schema, trail: tuple[str, ...], cleared: set[str]) -> None:
    """Follow the references that apply to one value. A circle of them never reaches a type."""
    if not isinstance(node, dict):
        return
    ref = node.get("$ref")
    if ref in trail:
        raise SchemaFault(f"the $ref {ref!r} stands for nothing but itself")
    if ref is not None and ref not in cleared:
        _refuse_circles(resolve(ref, root), root, (*trail, ref), cleared)
        cleared.add(ref)
    options = [option for key in ("allOf", "anyOf", "oneOf") for option in node.get(key, [])]
    for part in options + [node.get(key) for key in ("not", "if", "then", "else")]:
        _refuse_circles(part, root, trail, cleared)
