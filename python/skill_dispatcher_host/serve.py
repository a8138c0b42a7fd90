"""Takes the service's messages, and runs its calls."""

import json
import sys
import traceback

from . import frameworks
from .channel import Channel
from .context import CallError
from .modules import explain_import_error, import_module, is_async, list_functions, project_files
from .results import write_json


def failure(error):
    if isinstance(error, CallError):
        return {"passedOn": error.info}
    expected = isinstance(error, ValueError) or type(error).__name__ == "SkillError" or frameworks.is_expected_error(error)
    message = str(error) if expected else f"{type(error).__name__}: {error}"
    return {"error": message, "expected": expected, "stack": traceback.format_exc()}


class Host:
    def __init__(self, path, root, max_reply_length):
        self.channel = Channel()
        self.path, self.root, self.max_reply_length = path, root, max_reply_length
        self.module = self.loop = self.requests = self.lifespans = None
        # The tools that the module marks for a framework, by the names in their entries.
        self.tools = {}
        self.modules_seen = 0
        self.signatures = {}
        # By ticket: the task and the `ctx` of each async call that has not ended.
        self.running = {}

    def serve(self):
        try:
            self.module = import_module(self.path, self.root)
        except BaseException as error:
            return self.reply(0, {"error": explain_import_error(error, self.root), "files": project_files(self.root, error)})
        self.reply(0, {"value": {**list_functions(self.module), **self.list_tools()}})
        for line in iter(self.channel.read, None):
            self.receive(json.loads(line))
        self.channel.stop_reading()
        if callable(getattr(self.module, "dispose", None)):
            self.run_if_awaitable(self.module.dispose())
        if self.lifespans:
            self.run_if_awaitable(self.lifespans.close())
        if self.loop:
            self.loop.close()

    def read_marks(self):
        if not frameworks.is_any_loaded():
            return None
        from .frameworks.discovery import Marks

        return Marks(self.module)

    def list_tools(self):
        try:
            marks = self.read_marks()
        except Exception:
            # A version of a framework that cannot be read must not stop the module's plain functions. The import refuses it.
            traceback.print_exc()
            return {}
        if not marks:
            return {}
        from .frameworks.lifespans import Lifespans
        from .frameworks.request_getters import refuse_request_getters

        if marks.tools:
            refuse_request_getters()
        self.tools, self.lifespans = marks.tools, Lifespans()
        return {
            key: {"isAsync": is_async(tool.function), "takesContext": True, "needsApproval": tool.needs_approval, "guards": tool.guards}
            for key, tool in self.tools.items()
        }

    def receive(self, message):
        if "answer" in message:
            return self.requests.settle(message)
        if "cancel" in message:
            return self.cancel(message["cancel"])
        try:
            if "describe" in message:
                from .describe import describe

                self.reply(message["ticket"], {"value": describe(self.module, self.read_marks())})
            else:
                self.call(message)
        except BaseException as error:
            self.reply(message["ticket"], failure(error))

    def reply(self, ticket, reply):
        if len(sys.modules) != self.modules_seen:
            self.modules_seen = len(sys.modules)
            reply.setdefault("files", project_files(self.root))
        if self.requests:
            self.requests.reader = None
        reply["ticket"] = ticket
        try:
            line = write_json(reply)
            if len(line) > self.max_reply_length:
                raise ValueError("it is past the size limit")
        except Exception as error:
            line = write_json({"ticket": ticket, "invalidResult": str(error) or type(error).__name__, "files": reply.get("files")})
        self.channel.write(line)

    def event_loop(self):
        """One for all calls, since a module may keep a client that is bound to it."""
        import asyncio

        self.loop = self.loop or asyncio.new_event_loop()
        return self.loop

    def run_if_awaitable(self, value):
        return self.event_loop().run_until_complete(value) if hasattr(value, "__await__") else value

    def call(self, message):
        name, ticket = message["name"], message["ticket"]
        signature = self.signatures.get(name) or self.read_signature(name)
        violations, ctx = [], None
        arguments = signature.convert(message["args"], message["declared"], violations)
        if violations or message.get("isDryRun"):
            return self.reply(ticket, {"violations": violations} if violations else {"value": signature.as_json(arguments)})
        if signature.takes_context:
            ctx = self.context(ticket, message["context"], message.get("isShared"))
        if name in self.tools:
            value = signature.start(arguments, ctx, self.lifespans, self.run_if_awaitable)
        else:
            value = signature.call({**arguments, "ctx": ctx} if ctx else arguments)
        if message.get("isShared") and hasattr(value, "__await__"):
            return self.start(ticket, value, ctx)
        self.reply(ticket, {"value": self.run_if_awaitable(value)})

    def read_signature(self, name):
        if name in self.tools:
            from .frameworks.tool_signature import signature_of

            self.signatures[name] = signature_of(self.tools[name])
        else:
            from .signature import Signature

            self.signatures[name] = Signature(getattr(self.module, name))
        return self.signatures[name]

    def context(self, ticket, data, is_async):
        if not self.requests:
            from .requests import Requests

            self.requests = Requests(self.channel)
        return self.requests.context(ticket, data, is_async)

    def start(self, ticket, awaitable, ctx):
        async def run():
            try:
                reply = {"value": await awaitable}
            except BaseException as error:
                reply = failure(error)
            del self.running[ticket]
            self.reply(ticket, reply)

        if not self.channel.loop:
            self.channel.run_while_reading(self.event_loop())
        self.running[ticket] = self.loop.create_task(run()), ctx

    def cancel(self, ticket):
        task, ctx = self.running.get(ticket, (None, None))
        if ctx:
            ctx.signal.aborted = True
        if task:
            # After the task's first step, so that it has begun and will reply.
            self.loop.call_soon(task.cancel)
