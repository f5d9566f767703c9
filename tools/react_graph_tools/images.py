"""`image_gen`: ask a hosted model for one image, save it, and give its URL."""

import base64
import os
import re
import tempfile
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NotRequired

import platformdirs
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from typing_extensions import TypedDict

from react_graph_tools.errors import SetupError
from react_graph_tools.web import Service, ServiceError, is_web_url, pick, required_key

DOWNLOAD_TIMEOUT = 30

# A gateway says these when it has lost track of the service behind it.
_GATEWAY_GAVE_UP = (502, 504, 524)
_SUFFIXES = {rb"\x89PNG": ".png", rb"\xff\xd8\xff": ".jpg", rb"RIFF....WEBP": ".webp"}


class Image(TypedDict):
    url: str
    warning: NotRequired[str]


@dataclass(frozen=True)
class Provider:
    name: str
    model: str
    key_variable: str
    url_variable: str
    base_url: str
    path: str
    body: Callable[[str, dict[str, Any]], dict[str, Any]]  # from the prompt and the parameters
    image: Callable[[Any], Any]  # a URL or base64, from the reply
    size_separator: str


def _dashscope_image(reply: Any) -> Any:
    parts = pick(reply, "output", "choices", 0, "message", "content")
    images = [pick(part, "image") for part in parts] if isinstance(parts, list) else []
    return next(filter(None, images), None)


PROVIDERS = {
    "openai": Provider(
        name="OpenAI",
        model="gpt-image-2.6-flare",
        key_variable="OPENAI_API_KEY",
        url_variable="OPENAI_BASE_URL",
        base_url="https://api.openai.com/v1",
        path="/images/generations",
        body=lambda prompt, parameters: {"prompt": prompt, **parameters},
        image=lambda reply: pick(reply, "data", 0, "b64_json") or pick(reply, "data", 0, "url"),
        size_separator="x",
    ),
    "dashscope": Provider(
        name="DashScope",
        model="qwen-image-2.0",
        key_variable="DASHSCOPE_API_KEY",
        url_variable="DASHSCOPE_HTTP_BASE_URL",
        base_url="https://dashscope.aliyuncs.com/api/v1",
        path="/services/aigc/multimodal-generation/generation",
        body=lambda prompt, parameters: {
            "input": {"messages": [{"role": "user", "content": [{"text": prompt}]}]},
            "parameters": parameters,
        },
        image=_dashscope_image,
        size_separator="*",
    ),
}


def image_tool(
    provider: str,
    folder: str | Path | None = None,
    *,
    size: str | None = None,
    base_url: str | None = None,
    api_key: str | None = None,
    timeout: float = 180,
) -> BaseTool:
    """Build `image_gen`. Each call costs money, so its request is sent once only.

    Args:
        provider: "openai" or "dashscope", with ":MODEL" to choose a model.
        folder: Where images are saved, in place of the user's data folder.
        size: Such as "1024x1024". With none, the model's own default.
        base_url: In place of OPENAI_BASE_URL or DASHSCOPE_HTTP_BASE_URL.
        api_key: In place of OPENAI_API_KEY or DASHSCOPE_API_KEY.
        timeout: Seconds to wait for the image.
    """
    name, _, model = provider.partition(":")
    if name not in PROVIDERS:
        raise SetupError(f"Unknown image provider {name!r}: use {' or '.join(PROVIDERS)}.")
    api = PROVIDERS[name]
    service = Service(
        api.name,
        base_url or os.environ.get(api.url_variable) or api.base_url,
        required_key(f"image_gen with {api.name}", api.key_variable, api_key),
        timeout=timeout,
    )
    # Some models would otherwise make, and bill, four images.
    parameters: dict[str, Any] = {"n": 1}
    if size:
        parameters["size"] = re.sub("[x×*]", api.size_separator, size)
    home = Path(folder or platformdirs.user_data_path("react-graph") / "images")
    home = home.expanduser().resolve()
    if home.is_file():
        raise SetupError(f"Cannot save images in {folder}: it is a file.")

    def image_gen(query: str) -> Image:
        """Draw one picture from a description and give its URL."""
        if not query.strip():
            raise ToolException("The query must describe the picture.")
        _check_writable(home)
        body = {"model": model or api.model, **api.body(query, parameters)}
        reply = _send(service, api.path, body)
        if not isinstance(image := api.image(reply), str):
            raise ToolException(f"{api.name} gave no image. {service.explain(reply)}".strip())
        return _keep(image, home)

    return StructuredTool.from_function(
        image_gen,
        # Time for the request and for three tries at the download.
        metadata={"timeout": timeout + 4 * DOWNLOAD_TIMEOUT},
        handle_tool_error=True,
    )


def _check_writable(folder: Path) -> None:
    """Find out before paying."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ToolException(f"Cannot save images in {folder}: {error.strerror}.") from None


def _send(service: Service, path: str, body: dict[str, Any]) -> Any:
    try:
        return service.send_once(path, body=body)
    except ServiceError as error:
        if error.unanswered or error.status in _GATEWAY_GAVE_UP:
            raise TimeoutError(
                f"The outcome is unknown: the image may have been made and billed. {error}"
            ) from None
        raise


def _keep(image: str, folder: Path) -> Image:
    is_link = is_web_url(image)
    try:
        # A new service, so that the key does not go to the host that stores the image.
        data = (
            Service("The image's host", image, timeout=DOWNLOAD_TIMEOUT).download()
            if is_link
            else base64.b64decode(image.rpartition("base64,")[2])
        )
        path = folder / f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:8]}{_suffix(data)}"
        path.write_bytes(data)
    except (ServiceError, OSError, ValueError) as error:
        if is_link:
            return Image(url=image, warning=f"Not saved, and this link will expire. {error}")
        raise ToolException(f"The image was made but could not be saved. {error}") from None
    return Image(url=path.as_uri())


def _suffix(data: bytes) -> str:
    for signature, suffix in _SUFFIXES.items():
        if re.match(signature, data, re.DOTALL):
            return suffix
    raise ValueError("It is not a PNG, JPEG or WebP file.")
