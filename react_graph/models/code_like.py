"""Tool calling for any chat model."""

import contextlib
import itertools
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Mapping, Sequence
from typing import Any, Self

from langchain_core.callbacks import AsyncCallbackManagerForLLMRun, CallbackManagerForLLMRun
from langchain_core.language_models import BaseChatModel, LangSmithParams, LanguageModelInput
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from pydantic import Field, model_validator

from react_graph.errors import ConfigError
from react_graph.models.asking import Asking
from react_graph.models.exchange import Exchange, Native, Request, Written
from react_graph.models.guided import Guided
from react_graph.models.inner import Inner
from react_graph.protocol.decision import Menu
from react_graph.protocol.dialects import DIALECTS, DialectName
from react_graph.protocol.spec import ToolSpec
from react_graph.protocol.toolset import AnswerFormat, Toolset
from react_graph.waiting import AWAITING, BLOCKING, Waiter, complete, iterate

MAX_DEEPTHINK = 32

_OURS = ("tools", "tool_choice", "response_format", "parallel_tool_calls", "strict", "stream")


class CodeLikeChatModel(BaseChatModel):
    """Shows tools to `model` as Python definitions, and reads its replies as standard tool calls.

    With no tools bound it passes messages through. When no reply is usable, it raises
    `BadRepliesError`.
    """

    model: Runnable[Any, Any]
    dialect: DialectName = "json"
    thoughts: bool = True
    """Whether the model is asked for a thought before each step."""
    guided: bool = False
    """Whether each step offers only the likely tools. It needs a model from `load_model`."""
    max_retries: int = Field(default=2, ge=0)
    """How often a bad reply is asked for again."""
    deepthink: int = Field(default=1, ge=1, le=MAX_DEEPTHINK)
    """How many candidates are sampled for each step."""
    context_window: int | None = Field(default=None, gt=0)
    """In tokens. The default is what the wrapped model's profile says."""

    @model_validator(mode="after")
    def _stand_in(self) -> Self:
        """The wrapped model is called below the callbacks, so its own are run from here."""
        inner = Inner.of(self.model).model
        if isinstance(inner, CodeLikeChatModel):
            raise ValueError("This model is a CodeLikeChatModel already, and needs no wrapping.")
        for name in ("callbacks", "tags", "metadata"):
            if name not in self.model_fields_set and getattr(inner, name, None):
                setattr(self, name, getattr(inner, name))
        if self.context_window is None:
            self.context_window = (getattr(inner, "profile", None) or {}).get("max_input_tokens")
        if self.cache is None:  # A cached step would hand out the same call ids twice.
            self.cache = False
        return self

    @classmethod
    def of(cls, model: Runnable[Any, Any]) -> "CodeLikeChatModel":
        """Wrap a model, unless it is wrapped already."""
        inner = Inner.of(model)
        if not isinstance(inner.model, cls):
            return cls(model=model)
        passed = {key: value for key, value in inner.kwargs.items() if key not in _OURS}
        update = {"model": inner.model.model.bind(**passed)} if passed else {}
        return inner.model.model_copy(update=update)

    @property
    def model_name(self) -> str:
        inner = Inner.of(self.model).model
        names = (getattr(inner, name, None) for name in ("model_name", "model", "model_id"))
        return next((name for name in names if isinstance(name, str)), type(inner).__name__)

    @property
    def _llm_type(self) -> str:
        return "code-like"

    @property
    def _identifying_params(self) -> Mapping[str, Any]:
        return {"model_name": self.model_name, "dialect": self.dialect}

    def _get_ls_params(self, stop: list[str] | None = None, **kwargs: Any) -> LangSmithParams:
        inner = Inner.of(self.model).model
        if isinstance(inner, BaseChatModel):
            return {"ls_model_name": self.model_name, **inner._get_ls_params(stop, **kwargs)}
        return super()._get_ls_params(stop, **kwargs)

    def bind_tools(
        self, tools: Sequence[Any], *, tool_choice: Any = None, **kwargs: Any
    ) -> Runnable[LanguageModelInput, AIMessage]:
        """Also takes `response_format` and `parallel_tool_calls`."""
        toolset = Toolset.of(tools)
        _choose(toolset, tool_choice)
        if kwargs.get("response_format") is not None:
            kwargs["response_format"] = AnswerFormat.of(kwargs["response_format"])
        return self.bind(tools=toolset, tool_choice=tool_choice, **kwargs)

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> ChatResult:
        return complete(self._result(BLOCKING, messages, stop, run_manager, kwargs))

    async def _agenerate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: AsyncCallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> ChatResult:
        return await self._result(AWAITING, messages, stop, run_manager, kwargs)

    def _stream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> Iterator[ChatGenerationChunk]:
        for part in iterate(self._reply(BLOCKING, messages, stop, kwargs, live=True)):
            if isinstance(part, AIMessageChunk):
                yield ChatGenerationChunk(message=part)

    async def _astream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: AsyncCallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> AsyncIterator[ChatGenerationChunk]:
        async for part in self._reply(AWAITING, messages, stop, kwargs, live=True):
            if isinstance(part, AIMessageChunk):
                yield ChatGenerationChunk(message=part)

    # Under `invoke`, LangChain would build the message by adding up the chunks, those of an
    # attempt that broke off too. So `_result` streams to the callbacks itself.
    def _should_stream(self, *, async_api: bool, run_manager: Any = None, **kwargs: Any) -> bool:
        return run_manager is None and super()._should_stream(async_api=async_api, **kwargs)

    def _should_use_protocol_streaming(self, **kwargs: Any) -> bool:
        return False

    async def _result(
        self,
        wait: Waiter,
        messages: list[BaseMessage],
        stop: list[str] | None,
        run_manager: Any,
        kwargs: dict[str, Any],
    ) -> ChatResult:
        live = run_manager is not None and super()._should_stream(
            async_api=not wait.blocking, run_manager=run_manager, **kwargs
        )
        async with contextlib.aclosing(self._reply(wait, messages, stop, kwargs, live)) as parts:
            async for part in parts:
                if live and isinstance(part, AIMessageChunk):
                    tell = run_manager.on_llm_new_token
                    await wait(tell, tell, part.text, chunk=ChatGenerationChunk(message=part))
        return ChatResult(generations=[ChatGeneration(message=part)])

    async def _reply(
        self,
        wait: Waiter,
        messages: list[BaseMessage],
        stop: list[str] | None,
        kwargs: dict[str, Any],
        live: bool,
    ) -> AsyncGenerator[AIMessage, None]:
        """Chunks if `live`, and last of all the whole message."""
        passed = {key: value for key, value in kwargs.items() if key not in _OURS}
        inner = Inner.of(self.model, **passed, **({"stop": stop} if stop else {}))
        if _is_plain_chat(messages, kwargs):
            parts = inner.chat(wait, messages, live=live)
        else:
            parts = self._asking(wait, inner, messages, kwargs).run(live=live)
        async with contextlib.aclosing(parts):
            async for part in parts:
                yield part

    def _asking(
        self, wait: Waiter, inner: Inner, messages: list[BaseMessage], options: Mapping[str, Any]
    ) -> Asking:
        tools = Toolset.of(options.get("tools") or ())
        given = options.get("response_format")
        answer = None if given is None else AnswerFormat.of(given)
        callable_, may_answer = _choose(tools, options.get("tool_choice"))
        menu = Menu(
            callable_,
            may_answer,
            answer.schema if answer else None,
            self.thoughts,
            1 if options.get("parallel_tool_calls") is False else Menu.max_calls,
        )
        system = [*itertools.takewhile(lambda message: message.type == "system", messages)]
        instructions = "\n\n".join(message.text for message in system)
        request = Request(instructions, messages[len(system) :], tools, answer, menu)
        guided = self.guided and inner.takes_constraint and callable_ and may_answer
        exchange: Exchange = (
            Native(request, inner)
            if self.dialect == "native"
            else (Guided if guided else Written)(request, inner, DIALECTS[self.dialect])
        )
        return Asking(
            wait,
            request,
            exchange,
            retries=self.max_retries,
            samples=self.deepthink,
            window=self.context_window,
        )


def _is_plain_chat(messages: list[BaseMessage], kwargs: Mapping[str, Any]) -> bool:
    asked = kwargs.get("tools") is not None or kwargs.get("response_format") is not None
    return not asked and all(message.type != "tool" for message in messages)


def _choose(tools: Toolset, choice: Any) -> tuple[tuple[ToolSpec, ...], bool]:
    """The tools that `tool_choice` leaves, and whether it lets the model answer instead."""
    if isinstance(choice, Mapping):
        choice = choice.get("function", choice).get("name") or choice.get("type")
    if choice in (None, False, "auto"):
        return tools.specs, True
    if choice == "none":
        return (), True
    if choice in (True, "any", "required"):
        return tools.specs, not tools
    if choice in tools.by_name:
        return (tools.by_name[choice],), False
    raise ConfigError(f"tool_choice names {choice!r}, but the tools are {[*tools.by_name]}.")
