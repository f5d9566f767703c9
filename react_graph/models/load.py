"""From a model's spec, such as `local` or `ollama:qwen3:8b`, to a chat model that can use tools."""

import math
import os
from pathlib import Path
from typing import TYPE_CHECKING, Literal
from urllib.parse import urlsplit

from react_graph.errors import ConfigError
from react_graph.models.embedded.engine import Engine, engine_for
from react_graph.models.presets import COMPATIBLE, LOCAL, PRESETS, Preset, parse_spec
from react_graph.models.urls import checked_url

if TYPE_CHECKING:
    from react_graph.models.code_like import CodeLikeChatModel

_DIALECTS = ("json", "python", "native")


def load_model(
    spec: str,
    *,
    base_url: str | None = None,
    api_key: str | None = None,
    temperature: float | None = None,
    max_tokens: int | None = None,
    timeout: float | None = None,
    context_window: int | None = None,
    dialect: Literal["json", "python", "native"] | None = None,
    guided: bool | None = None,
) -> "CodeLikeChatModel":
    """Load `local`, `local:FILE.gguf` or `PROVIDER:NAME`. Nothing is sent or started yet.

    An option left at None takes the provider's default. `timeout` is in seconds, for one request.
    """
    preset, name = parse_spec(spec)
    _check_number("temperature", temperature, least=0)
    _check_number("timeout", timeout, least=0.001)
    _check_number("max_tokens", max_tokens, least=1, whole=True)
    _check_number("context_window", context_window, least=1, whole=True)
    if dialect not in (None, *_DIALECTS):
        raise ConfigError(f"Unknown dialect {dialect!r}: use one of {', '.join(_DIALECTS)}.")
    context_window = context_window or preset.context_window

    address: str | Engine
    if preset is LOCAL:
        if base_url:
            raise ConfigError("The local model takes no base URL. For a server, use openai:NAME.")
        assert context_window
        address = engine_for(name or None, context_window)
        name, api_key = Path(name).name or "local", address.key
    else:
        preset, address = _locate(preset, base_url)
        api_key = _key(preset, api_key)

    # These imports take a second, which a mistake above or `default_dialect` need not wait for.
    from react_graph.models.code_like import CodeLikeChatModel
    from react_graph.models.server import ServerModel

    model = ServerModel.connect(
        preset,
        name,
        address,
        api_key=api_key,
        temperature=temperature,
        max_tokens=max_tokens,
        timeout=timeout,
    )
    return CodeLikeChatModel(
        model=model,
        dialect=dialect or preset.dialect,
        thoughts=preset.thoughts,
        guided=preset.guided if guided is None else guided,
        context_window=context_window,
    )


def default_dialect(spec: str) -> tuple[str, bool]:
    """The dialect that `spec` gets, and whether it writes thoughts. Needs no key, file or extra."""
    preset, _ = parse_spec(spec)
    return preset.dialect, preset.thoughts


def _check_number(name: str, value: object, *, least: float, whole: bool = False) -> None:
    if value is None:
        return
    if not isinstance(value, int | float) or not least <= value < math.inf or (whole and value % 1):
        kind = "a whole number" if whole else "a number"
        raise ConfigError(f"{name} must be {kind} of at least {least}, not {value!r}.")


def _locate(preset: Preset, base_url: str | None) -> tuple[Preset, str]:
    if preset is not PRESETS["openai"]:
        return preset, checked_url(base_url or preset.base_url, "The base URL")
    given = base_url or os.environ.get("OPENAI_BASE_URL") or preset.base_url
    url = checked_url(given, "The base URL" if base_url else "OPENAI_BASE_URL")
    is_openai = urlsplit(url).hostname == urlsplit(preset.base_url).hostname
    return preset if is_openai else COMPATIBLE, url


def _key(preset: Preset, given: str | None) -> str | None:
    key = (given or os.environ.get(preset.key_variable, "")).strip()
    if not key and preset.needs_key:
        raise ConfigError(f"The {preset.name} provider needs a key: set {preset.key_variable}.")
    if not (key.isascii() and key.isprintable()):
        source = "api_key" if given else preset.key_variable
        raise ConfigError(f"{source} holds a character that no key has. Copy the key again.")
    return key or None
