"""The parameters of a marked tool, some of which its framework fills, and a call of it."""

import inspect
import sys
import typing

from ..context import SkillError
from ..converters import ANY, Field
from ..hints import parameter_hint, parts_of
from ..modules import is_async
from ..pydantic_converters import converter_for, is_field
from ..signature import Signature
from ..violations import Violation
from . import is_a, is_subclass
from .contexts import FastMcpContext, RunContext, our_context, stand_in_for
from .tool_results import result_of

INJECTIONS = (
    ("langchain_core", "InjectedToolArg", "_DirectlyInjectedToolArg"),
    ("uncalled_for", "Dependency"),
    ("docket", "Dependency"),
    ("fastmcp", "Dependency", "UserSession"),
    ("mcp", "Resolve"),
)
LANGCHAIN_CALLBACKS = ("run_manager", "callbacks")


def injection_in(values):
    kinds = [value if isinstance(value, type) else type(value) for value in values]
    return next((kind.__name__.lstrip("_") for kind in kinds for marks in INJECTIONS if is_subclass(kind, *marks)), None)


def unfilled(name, injection):
    return f'"{name}" is injected ({injection}), and nothing fills it here'


class ToolSignature(Signature):
    def __init__(self, tool):
        self.tool = tool
        # By parameter, what makes its value from our context.
        self.stand_ins = {}
        # The parameters that no caller may set.
        self.hidden = {}
        self.problems = []
        super().__init__(tool.function)
        self.takes_context, self.is_async = True, is_async(tool.function)

    def hint_of(self, parameter):
        try:
            return parameter_hint(self.function, parameter)
        except Exception:
            return typing.Any

    def is_argument(self, parameter):
        name, default, hint = parameter.name, parameter.default, self.hint_of(parameter)
        stand_in = stand_in_for(hint)
        if is_a(default, "fastmcp", "_CurrentContext"):
            stand_in = FastMcpContext
        elif self.tool.takes_context_first and name == next(iter(self.signature.parameters)):
            stand_in = RunContext
        elif name == "ctx" and hint is typing.Any:
            stand_in = our_context
        injection = injection_in([default, *parts_of(hint)])
        if stand_in:
            self.stand_ins[name] = stand_in
        elif injection:
            self.problems.append(unfilled(name, injection))
        elif self.tool.framework == "LangChain" and name in LANGCHAIN_CALLBACKS:
            self.hidden[name] = None
        elif self.is_excluded(parameter, hint):
            self.hidden[name] = default.get_default(call_default_factory=True) if is_field(default) else default
        else:
            return True
        return False

    def is_excluded(self, parameter, hint):
        if self.tool.shown is None or parameter.default is parameter.empty:
            return False
        aliases = [each.validation_alias for each in (parameter.default, *parts_of(hint)) if is_field(each)]
        return not any(isinstance(key, str) and key in self.tool.shown for key in (parameter.name, *aliases))

    def start(self, arguments, ctx, lifespans, run_to_end):
        if self.tool.is_disabled:
            raise SkillError(f'"{self.tool.name}" is disabled in its Python file.')
        if self.problems:
            raise TypeError(self.problems[0])
        if self.is_async:
            return self.run_async(arguments, ctx, lifespans)
        has_lifespan = any(self.tool.lifespans.values())
        value = self.invoke(arguments, ctx, run_to_end(lifespans.open(self.tool.lifespans)) if has_lifespan else {})
        return result_of(self.tool, run_to_end(value))

    async def run_async(self, arguments, ctx, lifespans):
        value = self.invoke(arguments, ctx, await lifespans.open(self.tool.lifespans))
        return result_of(self.tool, await value if inspect.isawaitable(value) else value)

    def invoke(self, arguments, ctx, lifespan):
        if self.tool.framework == "FastMCP":
            # For `get_context()`.
            sys.modules["fastmcp.server.context"]._current_context.set(FastMcpContext(ctx, self.tool, lifespan))
        contexts = {name: make(ctx, self.tool, lifespan) for name, make in self.stand_ins.items()}
        return self.call({**arguments, **self.hidden, **contexts})


class SchemaSignature(ToolSignature):
    """For a tool whose arguments are given by a JSON Schema, and arrive as they are."""

    def __init__(self, tool):
        super().__init__(tool)
        self.unconverted, self.others = [], None
        self.own_schema = self.read_schema()
        self.keys = set(self.own_schema["properties"])
        self.field_defaults = {}

    def read_schema(self):
        schema = {"type": "object", "properties": {}, **self.tool.arguments}
        self.fields = [Field(key, key, ANY, key in schema.get("required", ())) for key in schema["properties"]]
        return schema

    def schema(self):
        return {**{key: value for key, value in self.own_schema.items() if key != "description"}, "additionalProperties": False}


class ModelSignature(SchemaSignature):
    """For LangChain's `args_schema`, whose validators run."""

    def read_schema(self):
        model = self.tool.arguments
        if not hasattr(model, "model_fields"):
            raise TypeError("its args_schema is no model of pydantic 2")
        injected = {name: injection_in([*info.metadata, *parts_of(info.annotation)]) for name, info in model.model_fields.items()}
        for name, injection in injected.items():
            if injection and name not in self.stand_ins:
                self.problems.append(unfilled(name, injection))
        if any(injected.values()) or self.stand_ins.keys() & injected.keys():
            model = self.tool.source.tool_call_schema
        definitions = {}
        schema, self.validate = converter_for(model, definitions, False)
        if "$ref" in schema:
            schema = definitions[schema["$ref"].rpartition("/")[2]]
        self.fields = [
            Field(name, info.validation_alias if isinstance(info.validation_alias, str) else name, ANY, info.is_required())
            for name, info in model.model_fields.items()
        ]
        return {"properties": {}, **schema, **({"$defs": definitions} if definitions else {})}

    def convert(self, args, declared, violations):
        for key in (args.keys() - self.keys) & set(declared):
            raise TypeError(f'it does not take "{key}", which its record declares')
        try:
            validated = self.validate({key: value for key, value in args.items() if key in self.keys})
        except Violation as failure:
            violations += failure.violations
            return {}
        # LangChain makes a field of `*args` and of `**kwargs`, whose default is no argument.
        variadic = {name for name, each in self.signature.parameters.items() if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD)}
        fields = [field for field in self.fields if field.key in args or field.name.removeprefix("v__") not in variadic]
        return {field.name: getattr(validated, field.name) for field in fields}


def signature_of(tool):
    if tool.function is None:
        raise TypeError(tool.problems[0])
    if tool.arguments is None:
        return ToolSignature(tool)
    return SchemaSignature(tool) if isinstance(tool.arguments, dict) else ModelSignature(tool)
