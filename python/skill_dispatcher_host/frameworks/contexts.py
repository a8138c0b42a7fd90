"""Stand-ins for the frameworks' context objects. `members` is what a tool may read, which the import checks."""

import asyncio
import inspect
import itertools
import typing
from types import SimpleNamespace

from . import is_subclass
from .elicitation import fastmcp_form, sdk_form

LEVELS = {"debug": "debug", "info": "info", "notice": "info", "warning": "warn"}
QUESTION_NUMBERS = itertools.count()
OUR_MEMBERS = "caller paths call_id thread_id signal progress call step ask llm agent jobs files skills threads".split()


class McpContext:
    members = (
        *"debug info warning error log report_progress elicit request_id client_id lifespan_context config".split(),
        *("request_context.lifespan_context", "request_context.request_id"),
        *OUR_MEMBERS,
    )

    def __init__(self, ctx, tool, lifespan):
        self._ctx = ctx
        self.request_id, self.client_id, self.lifespan_context = ctx.call_id, ctx.caller.name, lifespan
        self.request_context = SimpleNamespace(request_id=ctx.call_id, lifespan_context=lifespan)
        # A real context of FastMCP's, opened inside this one, inherits these.
        self._state, self._request_state = {}, {}

    def __getattr__(self, name):
        return getattr(self._ctx, name)

    async def _write(self, level, message="", logger_name=None, extra=None, data=None, **fields):
        getattr(self._ctx.log, LEVELS.get(level, "error"))(message if data is None else data, {**(extra or {}), **fields} or None)

    def debug(self, *args, **options):
        return self._write("debug", *args, **options)

    def info(self, *args, **options):
        return self._write("info", *args, **options)

    def warning(self, *args, **options):
        return self._write("warning", *args, **options)

    def error(self, *args, **options):
        return self._write("error", *args, **options)

    async def report_progress(self, progress, total=None, message=None):
        self._ctx.progress(progress, total, message)

    async def _ask(self, message, schema):
        number = next(QUESTION_NUMBERS)
        answer = self._ctx._request("askForm", message=message, schema=schema, number=number)
        try:
            return await answer if inspect.isawaitable(answer) else answer
        except asyncio.CancelledError:
            self._ctx._notify("withdrawForm", number=number)
            raise


class FastMcpContext(McpContext):
    def log(self, message, level=None, logger_name=None, extra=None):
        return self._write(level or "info", message, extra=extra)

    async def elicit(self, message, response_type=None, **options):
        schema, result_of = fastmcp_form(response_type, options)
        return result_of(await self._ask(message, schema))


class SdkContext(McpContext):
    def log(self, level, *args, **options):
        return self._write(level, *args, **options)

    async def elicit(self, message, schema):
        form, result_of = sdk_form(schema)
        return result_of(await self._ask(message, form))


class RunnableConfig(dict):
    """The record's `config` is its `configurable`."""

    members = ()

    def __init__(self, ctx, tool, lifespan):
        configurable = dict(ctx.config) if isinstance(ctx.config, dict) else {}
        if ctx.thread_id:
            configurable.setdefault("thread_id", ctx.thread_id)
        super().__init__(configurable=configurable, metadata={}, tags=[])


class ToolRuntime:
    members = ("stream_writer", "tool_call_id")

    def __init__(self, ctx, tool, lifespan):
        updates = itertools.count(1)
        self.tool_call_id = ctx.call_id
        self.stream_writer = lambda update: ctx.progress(next(updates), None, str(update))


class RunContext:
    """For pydantic-ai and the OpenAI Agents SDK, whose contexts neither log nor ask."""

    members = ("tool_name", "tool_call_id", "retry")

    def __init__(self, ctx, tool, lifespan):
        self.tool_name, self.tool_call_id, self.retry = tool.name, ctx.call_id, 0


def tool_call_id(ctx, tool, lifespan):
    return ctx.call_id


def our_context(ctx, tool, lifespan):
    return ctx


STAND_INS = (
    ("fastmcp", "Context", FastMcpContext),
    ("mcp", "Context", SdkContext),
    ("langchain_core", "RunnableConfig", RunnableConfig),
    ("langchain_core", "InjectedToolCallId", tool_call_id),
    ("langgraph", "ToolRuntime", ToolRuntime),
    ("agents", "RunContextWrapper", RunContext),
    ("pydantic_ai", "RunContext", RunContext),
    ("skill_dispatcher_host", "Context", our_context),
)


def stand_in_for(hint):
    """What makes the value of a parameter with this hint, or None if it is no context."""
    kind = typing.get_origin(hint) or hint
    kinds = kind, type(kind)
    found = next((make for package, name, make in STAND_INS if any(is_subclass(each, package, name) for each in kinds)), None)
    is_wrapper = kind in (typing.Union, typing.Annotated) or getattr(kind, "__name__", None) == "UnionType"
    return found or (next(filter(None, map(stand_in_for, typing.get_args(hint))), None) if is_wrapper else None)
