from __future__ import annotations

import enum
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Optional, TypedDict

from pydantic import BaseModel, Field, field_validator


class Speed(enum.Enum):
    SLOW = "平邮"
    FAST = "加急"


class Line(BaseModel):
    sku: str = Field(min_length=2)
    unit_price: Decimal = Field(alias="unitPrice")
    count: int = 1

    @field_validator("sku")
    @classmethod
    def is_upper(cls, sku):
        if sku != sku.upper():
            raise ValueError("must be in capitals")
        return sku


class Quote(BaseModel):
    grand_total: Decimal = Field(alias="grandTotal")
    due: date


@dataclass
class Category:
    name: str
    children: list[Category] = field(default_factory=list)


class Address(TypedDict, total=False):
    city: str
    floor: Optional[int]
