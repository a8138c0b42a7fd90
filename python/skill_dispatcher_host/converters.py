"""For each shape of value: its JSON Schema, and a function that converts JSON to it."""

import base64
import dataclasses
import datetime
import decimal
import enum
import pathlib
import typing
import uuid

from .files import FileId
from .violations import Unsupported, Violation, convert_under, pointer_to

JSON_TYPES = {type(None): "null", bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}
TEXT = {"type": "string"}


def finite_decimal(value):
    number = decimal.Decimal(str(value))
    if not number.is_finite():
        raise ValueError()
    return number


def iso(kind):
    # Before 3.11, Python does not read a Z.
    return lambda text: kind.fromisoformat(text.replace("Z", "+00:00"))


# For each type: its schema, the JSON types it accepts, its constructor, and its name in a message.
SCALARS = {
    type(None): ({"type": "null"}, (type(None),), lambda _: None, "null"),
    bool: ({"type": "boolean"}, (bool,), bool, "true or false"),
    int: ({"type": "integer"}, (int,), int, "an integer"),
    float: ({"type": "number"}, (int, float), float, "a number"),
    str: (TEXT, (str,), str, "a string"),
    FileId: ({**TEXT, "format": "file"}, (str,), FileId, "a file"),
    bytes: ({**TEXT, "contentEncoding": "base64"}, (str,), lambda text: base64.b64decode(text, validate=True), "base64"),
    decimal.Decimal: ({"type": ["number", "string"]}, (int, float, str), finite_decimal, "a decimal number"),
    uuid.UUID: ({**TEXT, "format": "uuid"}, (str,), uuid.UUID, "a UUID"),
    pathlib.Path: (TEXT, (str,), pathlib.Path, "a path"),
    datetime.date: ({**TEXT, "format": "date"}, (str,), iso(datetime.date), "a date, as in 2030-01-31"),
    datetime.time: ({**TEXT, "format": "time"}, (str,), iso(datetime.time), "a time, as in 09:00:00"),
    datetime.datetime: ({**TEXT, "format": "date-time"}, (str,), iso(datetime.datetime), "a time, as in 2030-01-31T09:00:00"),
}
# The sum of no decimals is the integer 0.
RESULT_SCHEMAS = {decimal.Decimal: {"type": ["string", "integer"]}, bytes: {"type": "object"}, FileId: TEXT}


@dataclasses.dataclass
class Converter:
    schema: dict
    convert: typing.Callable


@dataclasses.dataclass
class Field:
    name: str
    key: str
    converter: Converter
    is_required: bool


ANY = Converter({}, lambda value: value)


def expect(value, kinds, wanted):
    if type(value) not in kinds:
        raise Violation(f"expected {wanted}")
    return value


def object_schema(fields, others=False):
    schema = {"type": "object", "properties": {field.key: field.converter.schema for field in fields}}
    required = [field.key for field in fields if field.is_required]
    return {**schema, **({"required": required} if required else {}), "additionalProperties": others}


def convert_fields(fields, value, violations):
    converted = {}
    for field in fields:
        if field.key in value:
            converted[field.name] = convert_under(field.key, field.converter.convert, value[field.key], violations)
        elif field.is_required:
            violations.append({"path": pointer_to(field.key), "message": "is required"})
    return converted


def convert_items(keyed):
    """Converts each of (key, converter, value), and reports all that fail."""
    violations = []
    items = [convert_under(key, converter.convert, value, violations) for key, converter, value in keyed]
    if violations:
        raise Violation(violations)
    return items


def number_in(text):
    try:
        return int(text) if text.lstrip("-").isdigit() else float(text)
    except ValueError:
        return text


def either(failures):
    first, *others = [failure.violations[0]["message"] for failure in failures]
    return ", or ".join([first, *(message.removeprefix("expected ") for message in others)])


def scalar(kind, is_result):
    schema, sources, make, wanted = SCALARS[kind]

    def convert(value):
        try:
            return make(expect(value, sources, wanted))
        except (ValueError, ArithmeticError):
            raise Violation(f"expected {wanted}") from None

    return Converter(RESULT_SCHEMAS.get(kind, schema) if is_result else schema, convert)


def union(members):
    def convert(value):
        failures = []
        for member in members:
            try:
                return member.convert(value)
            except Violation as failure:
                failures.append(failure)
        # A member that fails somewhere inside the value is the one that the caller meant.
        inner = [failure for failure in failures if failure.violations[0]["path"]]
        raise min(inner, key=lambda failure: len(failure.violations)) if inner else Violation(either(failures))

    return Converter({"anyOf": [member.schema for member in members]}, convert)


def choice(members):
    values = [member.value if isinstance(member, enum.Enum) else member for member in members]
    if not all(type(value) in JSON_TYPES for value in values):
        raise Unsupported(type(members[0]))
    kinds = {JSON_TYPES[type(value)] for value in values}

    def convert(sent):
        for member, value in zip(members, values):
            if sent == value and isinstance(sent, bool) == isinstance(value, bool):
                return member
        raise Violation("expected " + " or ".join(map(repr, values)))

    return Converter({**({"type": kinds.pop()} if len(kinds) == 1 else {}), "enum": values}, convert)


def collection(make, item):
    def convert(value):
        return make(convert_items((index, item, each) for index, each in enumerate(expect(value, (list,), "an array"))))

    return Converter({"type": "array", "items": item.schema}, convert)


def fixed_tuple(items, make):
    def convert(value):
        if type(value) is not list or len(value) != len(items):
            raise Violation(f"expected an array of {len(items)} items")
        return make(convert_items(zip(range(len(items)), items, value)))

    size = {"minItems": len(items), "maxItems": len(items)}
    return Converter({"type": "array", "prefixItems": [item.schema for item in items], **size}, convert)


def mapping(key, item):
    is_number = key.schema.get("type") in ("integer", "number")
    # JSON's keys are text, whatever they stand for.
    read_key = Converter({}, lambda text: key.convert(number_in(text))) if is_number else key

    def convert(value):
        keys = convert_items((name, read_key, name) for name in expect(value, (dict,), "an object"))
        return dict(zip(keys, convert_items((name, item, each) for name, each in value.items())))

    return Converter({"type": "object", "additionalProperties": item.schema or True}, convert)


def record(make, fields, others):
    keys = {field.key for field in fields}

    def convert(value):
        unknown = [key for key in expect(value, (dict,), "an object") if key not in keys]
        violations = [{"path": pointer_to(key), "message": "is not a known key"} for key in unknown]
        converted = convert_fields(fields, value, violations)
        if violations:
            raise Violation(violations)
        try:
            return make(**converted)
        except ValueError as error:
            raise Violation(str(error)) from None

    return Converter(object_schema(fields, others), convert)
