"""What functions ask of the service through `ctx`, from the event loop or from any thread."""

import asyncio
import concurrent.futures
import itertools
import json
import threading

from .context import CallError, Completed, Context, as_records
from .results import write_json
from .steps import step_ticket, run_step


def without_none(params):
    return {name: value for name, value in params.items() if value is not None}


def loggable(value):
    try:
        return json.loads(write_json(value))
    except Exception:
        return repr(value)


class Requests:
    def __init__(self, channel):
        self.channel = channel
        self.ids = itertools.count(1)
        self.pending = {}
        self.read_lock = threading.Lock()
        # The ticket of the running sync function, the only one that may read from the channel.
        self.reader = None

    def context(self, ticket, data, is_async):
        def notify(method, fields=None, **params):
            fields = fields and {str(key): loggable(value) for key, value in fields.items()}
            self.send(0, ticket, method, {**params, "fields": fields})
            return Completed()

        def request(method, **params):
            if not is_async and self.reader != ticket:
                raise CallError({"message": "The call has ended."})
            request_id, answer = next(self.ids), concurrent.futures.Future()
            self.pending[request_id] = answer
            self.send(request_id, ticket, method, {**params, "inStep": step_ticket.get() == ticket or None})
            return self.outcome(answer) if is_async else self.read_until(answer)

        self.reader = None if is_async else ticket
        return Context(data, request, notify, lambda name, work: run_step(request, ticket, name, work))

    def send(self, request_id, ticket, method, params):
        self.channel.write(write_json({"id": request_id, "ticket": ticket, "method": method, "params": without_none(params)}))

    def outcome(self, answer):
        """While async calls run, the main thread reads the answers."""
        if threading.current_thread() is threading.main_thread():
            return asyncio.wrap_future(answer, loop=self.channel.loop)
        return answer.result()

    def read_until(self, answer):
        """A sync function has the interpreter to itself, so every incoming message is an answer."""
        with self.read_lock:
            while not answer.done():
                self.settle(json.loads(self.channel.read(runs_loop=False)))
        return answer.result()

    def settle(self, message):
        answer = self.pending.pop(message["answer"])
        if not answer.set_running_or_notify_cancel():
            return
        if "error" in message:
            answer.set_exception(CallError(message["error"]))
        else:
            answer.set_result(as_records(message.get("value")))
