from __future__ import annotations

import os
import socket
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field

from .models import Address, Category, Line, Quote, Speed


def quote(lines: list[Line], when: date, speed: Speed = Speed.SLOW) -> Quote:
    """Price an order.

    Args:
        lines: What is bought,
            one line for each product.
        when (date): 下单日期

    Returns:
        The total, and when it is due.

    Raises:
        ValueError: Never.
    """
    days = 1 if speed is Speed.FAST else 5
    return Quote(grandTotal=sum(line.unit_price * line.count for line in lines), due=when + timedelta(days))


def kinds(
    id: UUID,
    at: datetime,
    price: Decimal,
    tree: Category,
    address: Address,
    pair: tuple[int, float],
    either: date | int,
    by_year: dict[int, set[str]],
    unit: Literal["kg", "g"] = "kg",
):
    """Name the types.

    Parameters
    ----------
    id : UUID
        The order's id.
    at, price
        Two at once.
    """
    values = [id, at, price, tree.children[0], address, pair, pair[1], either, [*by_year][0], by_year[2030], unit]
    return [type(value).__name__ for value in values]


def page(
    user_id: Annotated[int, Field(alias="userId", gt=0)],
    note: Annotated[str, "A remark"] = "",
    size: int = Field(default=10, le=50),
    token: str = os.environ.get("SHOP_TOKEN", "none"),
) -> dict[str, int]:
    """List a page.

    :param int size: How many.
    :returns: What was asked for.
    """
    return {"user": user_id, "size": size}


def changed(line: Line) -> list[str]:
    """Name the fields that were sent."""
    return sorted(line.model_fields_set)


def 现在() -> datetime:
    return datetime(2030, 1, 31, 9)


def listen(on: socket.socket):
    pass


def stream():
    yield 1


def _private():
    pass
