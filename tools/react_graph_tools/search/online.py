"""Web search: Alibaba's Quark and Wikipedia."""

import os
import re
import threading
from dataclasses import dataclass, field
from importlib import metadata
from typing import Any
from urllib.parse import quote

from langchain_core.tools import ToolException

from react_graph_tools.errors import SetupError
from react_graph_tools.search.formats import MAX_TITLE, without_tags
from react_graph_tools.search.passages import most_relevant
from react_graph_tools.search.results import Hit
from react_graph_tools.web import Service, ServiceError, pick, required_key

_NO_LIST = "its reply holds no list of results"


@dataclass(frozen=True)
class WebOptions:
    base_url: str | None
    api_key: str | None = field(repr=False)
    timeout: float

    def url(self, variable: str, default: str) -> str:
        return (self.base_url or os.environ.get(variable) or default).rstrip("/")


class Quark:
    """Quark through the unified search of Alibaba Cloud's Information Query Service."""

    subject = "web pages"
    max_query = 500

    def __init__(self, engine: str, options: WebOptions) -> None:
        self.engine = engine or "Generic"
        self.service = Service(
            "Quark search",
            options.url("QUARK_BASE_URL", "https://cloud-iqs.aliyuncs.com"),
            required_key("Quark search", "QUARK_API_KEY", options.api_key),
            timeout=options.timeout,
            final_codes=("Retrieval.TestUserQuery",),  # a trial's quota is used up
        )

    def find(self, query: str, limit: int) -> list[Hit]:
        if len(query) > self.max_query:
            raise ToolException(f"The query must have at most {self.max_query} characters.")
        # Only some engines take a number of results, so the list is cut here.
        body = {"query": query, "engineType": self.engine, "timeRange": "NoLimit"}
        reply = self.service.read("/search/unified", body=body)
        if not isinstance(pick(reply, "pageItems"), list):
            detail = self.service.explain(reply)
            if detail or not pick(reply, "requestId"):
                raise ServiceError(f"Quark search failed: {detail or _NO_LIST}")
        hits = [
            Hit(
                title=(_text(item, "title") or _text(item, "hostname"))[:MAX_TITLE],
                source=str(item["link"]),
                passage=most_relevant(_text(item, "snippet", "summary", "mainText"), query),
            )
            for item in _having("link", pick(reply, "pageItems"))
        ]
        return hits[:limit]


class Wikipedia:
    subject = "Wikipedia"
    # Wikimedia asks each client to keep to three requests at a time.
    slots = threading.BoundedSemaphore(3)

    def __init__(self, language: str, options: WebOptions) -> None:
        language = language.lower() or "en"
        if not re.fullmatch(r"[a-z]{2,3}(-[a-z]{3,12}){0,2}|simple", language):
            raise SetupError(f"{language!r} is not a Wikipedia language code, such as en or zh.")
        contact = quote(os.environ.get("WIKIPEDIA_CONTACT", ""), safe="@:/+")
        agent = f"react-graph/{metadata.version('react-graph')}"
        self.service = Service(
            "Wikipedia",
            options.url("WIKIPEDIA_BASE_URL", f"https://{language}.wikipedia.org"),
            headers={"User-Agent": f"{agent} ({contact})" if contact else agent},
            timeout=options.timeout,
            busy_codes=("ratelimited", "maxlag", "cirrussearch-too-busy-error"),
        )

    def find(self, query: str, limit: int) -> list[Hit]:
        search = {"list": "search", "srsearch": query, "srlimit": limit, "srprop": "snippet"}
        with self.slots:
            reply = self.service.read(
                "/w/api.php", params={"action": "query", "format": "json", **search}
            )
        if pick(reply, "query") is None:
            raise ServiceError(f"Wikipedia failed: {_NO_LIST}")
        hits = [
            Hit(
                title=(title := str(page["title"])),
                source=f"{self.service.base_url}/wiki/{_page_path(title)}",
                passage=_text(page, "snippet"),
            )
            for page in _having("title", pick(reply, "query", "search"))
        ]
        return hits[:limit]


SERVICES: dict[str, type[Quark | Wikipedia]] = {"quark": Quark, "wikipedia": Wikipedia}


def _having(key: str, items: Any) -> list[dict[str, Any]]:
    return [item for item in items if pick(item, key)] if isinstance(items, list) else []


def _text(item: dict[str, Any], *keys: str) -> str:
    """The first of these fields that is set, without the tags that mark matches."""
    return without_tags(next((str(item[key]) for key in keys if item.get(key)), ""))


def _page_path(title: str) -> str:
    # Letters stay as they are: escaped Chinese costs a model nine characters for each.
    return re.sub(r"[^\w(),:/]", lambda mark: quote(mark[0]), title.replace(" ", "_"))
