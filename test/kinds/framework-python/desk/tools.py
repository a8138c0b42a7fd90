from typing import Annotated
from urllib.request import urlopen

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.tools import ToolRuntime
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, InjectedToolArg, StructuredTool, Tool, ToolException, tool
from pydantic import BaseModel, Field, model_validator


class Guest(BaseModel):
    name: str
    age: int


class Stay(BaseModel):
    guests: list[Guest]
    nights: int = Field(2, description="How long")

    @model_validator(mode="after")
    def has_adult(self):
        if all(guest.age < 18 for guest in self.guests):
            raise ValueError("needs an adult")
        return self


def fetch_url(url: str) -> str:
    return urlopen(url).read().decode()


@tool("book_room", args_schema=Stay)
def book(guests, nights):
    """Book a room."""
    if nights > 30:
        raise ToolException("That is too long.")
    return f"{guests[0].name} for {nights} nights"


@tool(parse_docstring=True)
async def greet(guest: Guest, runtime: ToolRuntime, settings: RunnableConfig) -> str:
    """Greet a guest.

    Args:
        guest: Who has come.
    """
    runtime.stream_writer("greeting")
    return f"Hello, {guest.name}"


@tool(response_format="content_and_artifact")
def rooms() -> tuple[str, list]:
    """List the rooms."""
    return "2 rooms", ["for the program only"]


@tool
def bookings(config: RunnableConfig) -> str:
    """List the hotel's bookings."""
    return config["configurable"]["hotel"]


@tool
def profile(user_id: Annotated[str, InjectedToolArg]) -> str:
    """Show the user."""
    return user_id


@tool
def remember(runtime: ToolRuntime) -> str:
    """Read the agent's state."""
    return runtime.state["messages"]


def cancel(booking: int) -> str:
    return f"cancelled {booking}"


class Weather(BaseTool):
    name: str = "weather"
    description: str = "Tell the weather."
    sky: str = "clear"

    def _run(self, city: str, run_manager=None) -> str:
        return f"{self.sky} in {city}"


TOOLS = [
    StructuredTool.from_function(cancel, name="cancel_booking", description="Cancel a booking."),
    Tool(name="shout", func=lambda text: text.upper(), description="Shout."),
    Weather(sky="rain"),
]


def _agent(model):
    return create_agent(model, TOOLS, middleware=[HumanInTheLoopMiddleware(interrupt_on={"cancel_booking": True, "shout": False})])
