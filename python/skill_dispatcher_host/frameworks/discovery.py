"""Finds the tools that a module marks, and gives each the name that an entry calls it by."""

import inspect
import re
import sys

from . import langchain_tools, mcp_servers, openai_agents_tools, pydantic_ai_tools
from .marked_tool import LeftOut, tools_among

READERS = (mcp_servers.read, langchain_tools.read, openai_agents_tools.read, pydantic_ai_tools.read)


def members_of(value):
    return value if type(value) in (list, tuple) else [value]


def unwrapped(value):
    return inspect.unwrap(value) if type(value).__name__ == "function" else value


def is_borrowed(value, tool, module):
    """A tool that is only imported may serve as a helper. One in a list, a server or an agent is meant as a tool."""
    home = sys.modules.get(getattr(tool.function, "__module__", None))
    is_alone = value is tool.source or value is tool.function
    return is_alone and home not in (None, module) and any(each is value for each in vars(home).values())


class Marks:
    def __init__(self, module):
        self.module = module
        self.variables = dict(vars(module))
        self.has_server = any(map(mcp_servers.is_server, self.variables.values()))
        self.left_out = []
        # By the name in an entry.
        self.tools = {}
        # Those of the tools that the module only imports.
        self.borrowed = set()
        found = self.read()
        tools = [tool for tool, _ in found]
        for tool, variable in found:
            self.tools[self.variable_of(tool, tools) or self.unused(variable, tool)] = tool

    def read(self):
        """Each tool once, with the first variable that leads to it."""
        readers = READERS if self.has_server else (*READERS, mcp_servers.read_unregistered)
        by_origin = {}
        for variable, value in self.variables.items():
            found = [each for member in members_of(value) for read in readers for each in read(member)]
            found += [] if self.has_server else langchain_tools.read_list(variable, value)
            self.left_out += [each for each in found if isinstance(each, LeftOut) and each not in self.left_out]
            for tool in tools_among(found):
                identity = tool.origin, id(getattr(tool.function, "__self__", tool.function))
                first, _ = by_origin.setdefault(identity, (tool, variable))
                if first is not tool:
                    first.merge(tool)
                if not is_borrowed(value, tool, self.module):
                    self.borrowed.discard(first)
                elif first is tool:
                    self.borrowed.add(tool)
        return list(by_origin.values())

    def variable_of(self, tool, tools):
        """The module's own name for the tool, unless that name stands for several tools."""
        for variable, value in self.variables.items():
            is_function = tool.function is not None and unwrapped(value) is unwrapped(tool.function)
            is_only = is_function and sum(unwrapped(each.function) is unwrapped(value) for each in tools) == 1
            if value is tool.source or is_only:
                return variable
        return None

    def unused(self, variable, tool):
        """No Python name has a `$`, so such an entry can never lead to a helper."""
        key = variable + "$" + re.sub(r"\W", "_", tool.name)
        while key in self.tools:
            key += "_"
        return key
