"""What a module's source shows of a LangChain agent or graph that stands between a model and its tools."""

import ast

from .sources import name_of

GUARDS = (
    *("interrupt_before", "interrupt_after", "interrupt_on", "NodeInterrupt", "post_model_hook"),
    *("wrap_tool_call", "awrap_tool_call", "ToolCallLimitMiddleware", "PIIMiddleware"),
)
# LangChain's own middleware that refuses no call.
HARMLESS_MIDDLEWARE = (
    *("SummarizationMiddleware", "ContextEditingMiddleware", "TodoListMiddleware", "AnthropicPromptCachingMiddleware"),
    *("ModelFallbackMiddleware", "ModelRetryMiddleware", "ToolRetryMiddleware", "ToolErrorMiddleware", "dynamic_prompt"),
)
# Their `middleware` is not an agent's.
SERVERS = ("FastMCP", "MCPServer", "Starlette", "FastAPI", "run", "http_app")


def tools_to_approve(node):
    """The keys of an `interrupt_on` that is written out, or None."""
    table = node.value if isinstance(node, ast.keyword) and node.arg == "interrupt_on" else None
    if not isinstance(table, ast.Dict) or not all(isinstance(key, ast.Constant) for key in table.keys):
        return None
    return [key.value for key, value in zip(table.keys, table.values) if getattr(value, "value", True) is not False]


class AgentSource:
    def __init__(self, tree, tool_names):
        self.nodes = list(ast.walk(tree))
        # By the module's name for it, the dotted name of all that is imported.
        self.imported = {}
        for node in self.nodes:
            if isinstance(node, ast.ImportFrom):
                self.imported.update({each.asname or each.name: f"{node.module}.{each.name}" for each in node.names})
            elif isinstance(node, ast.Import):
                self.imported.update({each.asname: each.name for each in node.names if each.asname})
        tools = [node for node in self.nodes if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)) and node.name in tool_names]
        self.in_tools = {inner for tool in tools for statement in tool.body for inner in ast.walk(statement)}

    def full_name(self, node):
        if isinstance(node, ast.Attribute):
            return f"{self.full_name(node.value)}.{node.attr}"
        return self.imported.get(node.id, node.id) if isinstance(node, ast.Name) else ""

    def definition_of(self, variable):
        """None unless the variable is set once, and nothing such as `append` changes it."""
        uses = [node for node in self.nodes if name_of(node) == variable.id and not isinstance(node, (ast.keyword, ast.Attribute))]
        settings = [node for node in uses if not isinstance(getattr(node, "ctx", None), ast.Load)]
        is_changed = any(isinstance(node, (ast.Attribute, ast.Subscript)) and node.value in uses for node in self.nodes)
        if len(settings) != 1 or is_changed or variable.id in self.imported:
            return None
        assigned = (node.value for node in self.nodes if isinstance(node, ast.Assign) and settings[0] in node.targets)
        return next(assigned, settings[0])

    def is_harmless(self, node, depth=5):
        if isinstance(node, ast.Name):
            return depth > 0 and self.is_harmless(self.definition_of(node), depth - 1)
        if isinstance(node, (ast.List, ast.Tuple)):
            return all(self.is_harmless(each, depth) for each in node.elts)
        makers = [node.func] if isinstance(node, ast.Call) else getattr(node, "decorator_list", ())
        name = self.full_name(makers[0]) if makers else ""
        kind = name.rpartition(".")[2]
        # Its `interrupt_on` is read by itself.
        is_approval = kind == "HumanInTheLoopMiddleware" and any(each.arg == "interrupt_on" for each in getattr(node, "keywords", ()))
        return name.startswith("langchain") and (kind in HARMLESS_MIDDLEWARE or is_approval)

    def guards_of(self, call):
        called = self.full_name(call.func)
        name = called.rpartition(".")[2]
        # A tool that interrupts is skipped, and guards no other.
        is_interrupt = name == "interrupt" and (isinstance(call.func, ast.Name) or called.startswith("langgraph"))
        if is_interrupt and call not in self.in_tools:
            yield "a graph's interrupt"
        for keyword in call.keywords:
            if keyword.arg == "middleware" and name not in SERVERS:
                listed = getattr(keyword.value, "elts", [keyword.value])
                unknown = [getattr(each, "func", each) for each in listed if not self.is_harmless(each)]
                yield from (f"an agent's middleware {name_of(each) or f'on line {each.lineno}'}" for each in unknown)
            elif keyword.arg is None and name == "create_agent" and called.startswith("langchain"):
                yield "whatever middleware create_agent gets by **"


def langchain_guards(tree, tool_names):
    """`tool_names` names the module's functions that are tools."""
    source = AgentSource(tree, tool_names)
    for node in source.nodes:
        approved = tools_to_approve(node)
        if approved is not None:
            yield {"frameworks": ["LangChain"], "approve": approved}
        elif name_of(node) in GUARDS:
            yield {"frameworks": ["LangChain"], "guard": f"an agent's {name_of(node)}"}
        elif isinstance(node, ast.Call):
            yield from ({"frameworks": ["LangChain"], "guard": guard} for guard in source.guards_of(node))
