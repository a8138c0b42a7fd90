"""For each type hint: its JSON Schema, and a function that converts JSON to a value of that type."""

import base64
import collections.abc as abc
import dataclasses
import datetime
import decimal
import enum
import inspect
import pathlib
import sys
import types
import typing
import uuid

from . import pydantic_converters
from .files import FileId
from .hints import class_hints
from .violations import Unsupported, Violation, convert_under, pointer_to

UNIONS = (typing.Union, getattr(types, "UnionType", typing.Union))
JSON_TYPES = {type(None): "null", bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}
COLLECTIONS = {list: list, set: set, frozenset: frozenset, tuple: tuple, abc.Sequence: list, abc.MutableSequence: list}
COLLECTIONS.update({abc.Set: set, abc.Collection: list, abc.Iterable: list})
MAPPINGS = (dict, abc.Mapping, abc.MutableMapping)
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


def is_named(hint, *names):
    """`typing` and `typing_extensions` each have their own of these."""
    return getattr(hint, "_name", None) in names


class ConverterFactory:
    """Creates the converters of one schema, which share its `$defs`."""

    def __init__(self, is_result=False):
        self.is_result = is_result
        self.definitions = {}
        self.in_progress = {}
        # The type arguments of the generic class that is being read.
        self.variables = {}

    def with_definitions(self, schema):
        return {**schema, "$defs": self.definitions} if self.definitions else schema

    def of(self, hint):
        hint = type(None) if hint is None else hint
        origin, args = typing.get_origin(hint), typing.get_args(hint)
        if isinstance(hint, typing.TypeVar):
            return self.variables.get(hint, ANY)
        if hint in (typing.Any, object, inspect.Parameter.empty):
            return ANY
        if isinstance(hint, dataclasses.InitVar):
            return self.of(hint.type)
        if pydantic_converters.is_for_pydantic(hint):
            return Converter(*pydantic_converters.converter_for(hint, self.definitions, self.is_result))
        if origin is typing.Annotated:
            return self.annotated(args[0], args[1:])
        if is_named(origin, "Required", "NotRequired", "ReadOnly", "Final"):
            return self.of(args[0])
        if origin in UNIONS:
            return self.union([self.of(arg) for arg in args])
        if is_named(origin, "Literal"):
            return self.choice(args)
        if type(hint).__name__ == "TypeAliasType":
            return self.named(hint, lambda: self.of(hint.__value__))
        if hasattr(hint, "__supertype__"):
            return self.of(hint.__supertype__)
        if isinstance(origin or hint, type):
            return self.of_class(origin or hint, args)
        raise Unsupported(hint)

    def of_class(self, kind, args):
        if kind in SCALARS:
            return self.scalar(kind)
        if kind is tuple and args and args[-1] is not Ellipsis:
            return self.fixed_tuple([self.of(arg) for arg in args], tuple)
        if kind in COLLECTIONS:
            return self.collection(COLLECTIONS[kind], self.of(args[0]) if args else ANY)
        if issubclass(kind, MAPPINGS) and not hasattr(kind, "__total__") and (self.is_result or kind in MAPPINGS):
            return self.mapping(*(args if len(args) == 2 else (str, typing.Any)))
        if issubclass(kind, enum.Enum):
            return self.choice(list(kind))
        if dataclasses.is_dataclass(kind) or hasattr(kind, "__total__"):
            outer, self.variables = self.variables, dict(zip(getattr(kind, "__parameters__", ()), map(self.of, args)))
            try:
                return self.named(kind, lambda: self.record(kind))
            finally:
                self.variables = outer
        if issubclass(kind, tuple) and hasattr(kind, "_fields"):
            hints = class_hints(kind)
            return self.fixed_tuple([self.of(hints.get(name, typing.Any)) for name in kind._fields], kind._make)
        if self.is_result and hasattr(kind, "tolist"):
            return ANY
        if kind is datetime.timedelta and "pydantic" in sys.modules:
            return Converter(*pydantic_converters.converter_for(kind, self.definitions, self.is_result))
        raise Unsupported(kind)

    def scalar(self, kind):
        schema, sources, make, wanted = SCALARS[kind]

        def convert(value):
            try:
                return make(expect(value, sources, wanted))
            except (ValueError, ArithmeticError):
                raise Violation(f"expected {wanted}") from None

        return Converter(RESULT_SCHEMAS.get(kind, schema) if self.is_result else schema, convert)

    def annotated(self, hint, notes):
        converter = self.of(hint)
        texts = [getattr(note, "documentation", note) for note in notes]
        description = next((text for text in texts if isinstance(text, str)), None)
        return Converter({**converter.schema, "description": description}, converter.convert) if description else converter

    def union(self, members):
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

    def choice(self, members):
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

    def collection(self, make, item):
        def convert(value):
            return make(convert_items((index, item, each) for index, each in enumerate(expect(value, (list,), "an array"))))

        return Converter({"type": "array", "items": item.schema}, convert)

    def fixed_tuple(self, items, make):
        def convert(value):
            if type(value) is not list or len(value) != len(items):
                raise Violation(f"expected an array of {len(items)} items")
            return make(convert_items(zip(range(len(items)), items, value)))

        size = {"minItems": len(items), "maxItems": len(items)}
        return Converter({"type": "array", "prefixItems": [item.schema for item in items], **size}, convert)

    def mapping(self, key_hint, item_hint):
        key, item = self.of(key_hint), self.of(item_hint)
        is_number = key.schema.get("type") in ("integer", "number")
        # JSON's keys are text, whatever they stand for.
        read_key = Converter({}, lambda text: key.convert(number_in(text))) if is_number else key

        def convert(value):
            keys = convert_items((name, read_key, name) for name in expect(value, (dict,), "an object"))
            return dict(zip(keys, convert_items((name, item, each) for name, each in value.items())))

        return Converter({"type": "object", "additionalProperties": item.schema or True}, convert)

    def record(self, kind):
        """A dataclass or a TypedDict."""
        hints = class_hints(kind)
        if dataclasses.is_dataclass(kind):
            taken = [field for field in dataclasses.fields(kind) if field.init or self.is_result]
            if not self.is_result:
                taken += [kind.__dataclass_fields__[name] for name, hint in hints.items() if isinstance(hint, dataclasses.InitVar)]
            required = {field.name: field.default is field.default_factory or self.is_result for field in taken}
        else:
            required = {name: is_required_key(kind, name, hint) for name, hint in hints.items()}
        fields = [Field(name, name, self.of(hints[name]), is_required) for name, is_required in required.items()]

        def convert(value):
            unknown = [key for key in expect(value, (dict,), "an object") if key not in required]
            violations = [{"path": pointer_to(key), "message": "is not a known key"} for key in unknown]
            converted = convert_fields(fields, value, violations)
            if violations:
                raise Violation(violations)
            try:
                return kind(**converted)
            except ValueError as error:
                raise Violation(str(error)) from None

        return Converter(object_schema(fields, others=self.is_result), convert)

    def named(self, hint, make):
        """Inlines the schema, unless the type is recursive and needs a `$ref`."""
        key = hint, repr([converter.schema for converter in self.variables.values()])
        if key in self.in_progress:
            reference = self.in_progress[key]
            reference.schema["$ref"] = f"#/$defs/{hint.__name__}"
            return Converter(reference.schema, lambda value: reference.convert(value))
        reference = self.in_progress[key] = Converter({}, None)
        try:
            converter = make()
        finally:
            del self.in_progress[key]
        reference.convert = converter.convert
        if not reference.schema:
            return converter
        self.definitions[hint.__name__] = converter.schema
        return reference


def is_required_key(kind, name, hint):
    # With `from __future__ import annotations`, the class itself does not see these marks.
    origin = typing.get_origin(hint)
    return is_named(origin, "Required") or (name in kind.__required_keys__ and not is_named(origin, "NotRequired"))


def number_in(text):
    try:
        return int(text) if text.lstrip("-").isdigit() else float(text)
    except ValueError:
        return text


def either(failures):
    first, *others = [failure.violations[0]["message"] for failure in failures]
    return ", or ".join([first, *(message.removeprefix("expected ") for message in others)])
