"""The function's side of `ctx.step`. The work runs here, and the service records its outcome."""

import asyncio
import builtins
import contextvars
import inspect
import json

from .context import CallError, SkillError, as_records
from .results import write_json

# The ticket of the call whose step the running code is part of.
step_ticket = contextvars.ContextVar("step_ticket", default=None)


def recorded_error(error):
    if isinstance(error, CallError):
        return {**error.info, "name": "CallError"}
    # Unicode errors and exception groups take more than a message, so their base class is recorded instead.
    classes = (each for each in type(error).__mro__ if not each.__name__.startswith("Unicode") and "Group" not in each.__name__)
    known = next(each for each in classes if each.__name__ == "SkillError" or each.__module__ == "builtins")
    return {"name": known.__name__, "message": str(error)}


def error_from(recorded):
    if recorded["name"] == "CallError":
        return CallError({key: value for key, value in recorded.items() if key != "name"})
    return getattr(builtins, recorded["name"], SkillError)(recorded["message"])


def replayed(outcome):
    if "error" in outcome:
        raise error_from(outcome["error"])
    return as_records(json.loads(outcome["result"]))


def raise_as_replayed(error):
    """The first run gets what a replay will, so that code which depends on more fails before anyone is asked."""
    if not isinstance(error, Exception):
        raise error
    raise error_from(recorded_error(error)) from error


def as_text(name, value):
    """As text, a large integer keeps its digits on its way through the service."""
    try:
        return write_json(value)
    except (TypeError, ValueError) as error:
        raise SkillError(f'The step "{name}" has run, but its result cannot be kept: {error}.') from None


def run_step(request, ticket, name, work):
    if not callable(work):
        raise TypeError("ctx.step takes a name and a function.")
    begun = request("beginStep", name=name)
    if asyncio.isfuture(begun):
        return asyncio.ensure_future(run_async_step(request, ticket, name, work, begun))
    if "position" not in begun:
        return replayed(begun)
    outer = step_ticket.set(ticket)
    try:
        result = as_text(name, work())
    except BaseException as error:
        request("endStep", position=begun["position"], error=recorded_error(error))
        raise_as_replayed(error)
    finally:
        step_ticket.reset(outer)
    request("endStep", position=begun["position"], result=result)
    return replayed({"result": result})


async def run_async_step(request, ticket, name, work, beginning):
    begun = await beginning
    if "position" not in begun:
        return replayed(begun)
    # A task has a context of its own, so nothing has to be reset.
    step_ticket.set(ticket)
    try:
        value = work()
        result = as_text(name, await value if inspect.isawaitable(value) else value)
    except BaseException as error:
        await request("endStep", position=begun["position"], error=recorded_error(error))
        raise_as_replayed(error)
    await request("endStep", position=begun["position"], result=result)
    return replayed({"result": result})
