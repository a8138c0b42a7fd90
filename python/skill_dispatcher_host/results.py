"""Python's values as JSON."""

import binascii
import enum
import json
import os
import sys


def is_instance(value, module, name):
    """An isinstance() that does not import the module: if it is not loaded, no value can have its type."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def simplify(value):
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True)
    if hasattr(value, "__pydantic_serializer__"):
        return value.__pydantic_serializer__.to_python(value, mode="json", by_alias=True)
    if hasattr(value, "__dataclass_fields__"):
        return {field.name: getattr(value, field.name) for field in sys.modules["dataclasses"].fields(value)}
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if isinstance(value, enum.Enum):
        return value.value
    if is_instance(value, "decimal", "Decimal") and value.is_finite():
        return format(value, "f") if abs(value.adjusted()) < 100 else str(value)
    if is_instance(value, "uuid", "UUID") or isinstance(value, os.PathLike):
        return str(value)
    if isinstance(value, (set, frozenset)) or is_instance(value, "collections", "deque"):
        return list(value)
    if isinstance(value, (bytes, bytearray)):
        return {"contentType": "application/octet-stream", "base64": binascii.b2a_base64(value, newline=False).decode()}
    if hasattr(value, "tolist"):
        return value.tolist()
    if type(value).__module__.startswith("pydantic") or ("pydantic" in sys.modules and is_instance(value, "datetime", "timedelta")):
        return sys.modules["pydantic"].TypeAdapter(type(value)).dump_python(value, mode="json")
    raise TypeError(f"expected JSON, got {type(value).__name__}")


def with_plain_keys(value):
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, dict):
        return {with_plain_keys(key): with_plain_keys(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [with_plain_keys(item) for item in value]
    return with_plain_keys(simplify(value))


def attributes(model):
    """What a function reads from a pydantic value, under each name that a caller may use. A dump may hide or rename it."""
    values = dict(getattr(model, "__pydantic_extra__", None) or {})
    for name, field in model_fields(model).items():
        aliases = getattr(field.validation_alias, "choices", [field.validation_alias])
        values.update({key: getattr(model, name) for key in [name, field.alias, *aliases] if isinstance(key, str)})
    return values


def model_fields(value):
    return getattr(type(value), "model_fields", None) or getattr(type(value), "__pydantic_fields__", None)


def with_numbers(value):
    if is_instance(value, "decimal", "Decimal"):
        return float(value)
    if isinstance(value, dict):
        return {key: with_numbers(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, set, frozenset)):
        return [with_numbers(item) for item in value]
    if is_instance(value, "pydantic.root_model", "RootModel"):
        return with_numbers(value.root)
    if model_fields(value):
        return with_numbers(attributes(value))
    return with_numbers(simplify(value)) if hasattr(value, "__dataclass_fields__") else value


def comparable(value):
    """As JSON in which a Decimal is a number, so that a condition can compare it."""
    return json.loads(write_json(with_numbers(value)))


encode = json.JSONEncoder(allow_nan=False, default=simplify).encode


def write_json(value):
    try:
        return encode(value)
    except TypeError as error:
        # The encoder does not call `default` for keys, such as a UUID or a date.
        if "keys must be" not in str(error):
            raise
        return encode(with_plain_keys(value))
