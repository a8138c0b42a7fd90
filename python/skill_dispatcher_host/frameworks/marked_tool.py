"""What a framework says of one tool, in terms that all of them share."""

import dataclasses
import inspect
import os
import typing

# Each of MCP's hints, and what the frameworks call it.
HINTS = {
    "readOnlyHint": ("read_only_hint", "read_only"),
    "idempotentHint": ("idempotent_hint", "idempotent"),
    "destructiveHint": ("destructive_hint", "destructive"),
    "openWorldHint": ("open_world_hint", "open_world"),
}


def unique(*lists):
    return list(dict.fromkeys(item for each in lists for item in each))


@dataclasses.dataclass(eq=False)
class MarkedTool:
    framework: str
    # The framework's own object.
    source: typing.Any
    function: typing.Optional[typing.Callable]
    name: str
    description: typing.Optional[str] = None
    title: typing.Optional[str] = None
    annotations: typing.Any = None
    timeout: typing.Optional[float] = None
    # A pydantic model or a JSON Schema that stands for the function's hints.
    arguments: typing.Any = None
    # The parameters that the framework shows, if it can hide some.
    shown: typing.Optional[typing.Collection] = None
    # The first parameter is the context, with or without a hint.
    takes_context_first: bool = False
    # Whether the framework holds a result to the return hint.
    checks_result: bool = False
    # The function returns its result and an artifact, which is not for the model.
    returns_artifact: bool = False
    # Each gives a context manager that must be open while the tool runs. By server, the tool's own first.
    lifespans: dict = dataclasses.field(default_factory=dict)
    is_disabled: bool = False
    needs_approval: bool = False
    # What stands between a caller and the function in the framework, and does not run here.
    guards: list = dataclasses.field(default_factory=list)
    # Why it cannot work here.
    problems: list = dataclasses.field(default_factory=list)
    notes: list = dataclasses.field(default_factory=list)

    def __post_init__(self):
        # A server or a toolset around the tool may put a prefix on `name`.
        self.own_name = self.name
        if self.function is None:
            self.problems.append("it is not made from a Python function")

    @property
    def code(self):
        return getattr(inspect.unwrap(getattr(self.function, "func", self.function)), "__code__", None)

    @property
    def origin(self):
        """The same in every module that has the tool."""
        place = f"{os.path.realpath(self.code.co_filename)}:{self.code.co_firstlineno}" if self.code else self.framework
        return f"{place}:{self.own_name}"

    @property
    def hints(self):
        given = self.annotations if isinstance(self.annotations, dict) else getattr(self.annotations, "__dict__", {})
        values = ((hint, given.get(name)) for hint, names in HINTS.items() for name in (hint, *names))
        return {hint: value for hint, value in values if isinstance(value, bool)}

    def merge(self, other):
        """Takes in the same tool as another server or agent has it. Whatever restricts either restricts it."""
        if other.name != other.own_name:
            self.name = other.name
        self.is_disabled |= other.is_disabled
        self.needs_approval |= other.needs_approval
        self.lifespans.update(other.lifespans)
        for field in ("guards", "problems", "notes"):
            setattr(self, field, unique(getattr(self, field), getattr(other, field)))


@dataclasses.dataclass
class LeftOut:
    """Something other than a tool that a server or an agent has."""

    name: str
    reason: str
    function: typing.Optional[typing.Callable] = None


def tools_among(found):
    return [each for each in found if isinstance(each, MarkedTool)]


def guarded(found, guards):
    found = list(found)
    for tool in tools_among(found):
        tool.guards += guards
    return found


def options_set(holder, *names):
    return [name for name in names if getattr(holder, name, None)]
