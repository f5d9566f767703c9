"""Search through any LangChain retriever."""

from dataclasses import dataclass

from langchain_core.documents import Document
from langchain_core.retrievers import RetrieverLike
from langchain_core.tools import ToolException

from react_graph_tools.search.formats import MAX_TITLE
from react_graph_tools.search.passages import most_relevant, one_line
from react_graph_tools.search.results import Hit

# A retriever chose its chunk by meaning, so a chunk of a usual size is not cut by keywords.
WHOLE_CHUNK = 2000


@dataclass(frozen=True)
class Retriever:
    retriever: RetrieverLike

    def find(self, query: str, limit: int) -> list[Hit]:
        try:
            documents = self.retriever.invoke(query)
        except Exception as error:
            cause = one_line(f"{type(error).__name__}: {error}")[:200]
            raise ToolException(f"The retriever failed: {cause}") from error
        return [_hit(document, query) for document in documents[:limit]]


def _hit(document: Document, query: str) -> Hit:
    about = {str(key).lower(): value for key, value in document.metadata.items()}
    source = str(about.get("source") or about.get("url") or document.id or "")
    text = document.page_content.strip()
    return Hit(
        title=one_line(str(about.get("title") or source))[:MAX_TITLE],
        source=source,
        passage=text if len(text) <= WHOLE_CHUNK else most_relevant(text, query),
    )
