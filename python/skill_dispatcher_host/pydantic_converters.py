"""Delegates pydantic's types to the project's own pydantic."""

import json
import sys
import typing
import warnings

from .violations import Unsupported, Violation, pointer_to


def is_field(value):
    return isinstance(value, getattr(sys.modules.get("pydantic.fields"), "FieldInfo", ()))


def is_for_pydantic(hint):
    if typing.get_origin(hint) is typing.Annotated:
        return any(type(note).__module__.startswith(("pydantic", "annotated_types")) for note in hint.__metadata__)
    marks = ("__get_pydantic_core_schema__", "__pydantic_core_schema__", "__get_validators__")
    return isinstance(hint, type) and any(hasattr(hint, mark) for mark in marks)


def path_of(error, value):
    """Pydantic's location also names the members of unions, which are no part of the value."""
    path = ""
    for index, key in enumerate(error["loc"]):
        if (isinstance(value, dict) and key in value) or (isinstance(value, list) and key in range(len(value))):
            path, value = path + pointer_to(key), value[key]
        elif error["type"] == "missing" and index == len(error["loc"]) - 1:
            path += pointer_to(key)
    return path


def merge_schema(adapter, definitions, mode, suffix=""):
    """Adds its `$defs` to `definitions`, under other names where two models share one."""
    schema = adapter.json_schema(mode=mode, ref_template="#/$defs/{model}" + suffix)
    own = {name + suffix: definition for name, definition in schema.pop("$defs", {}).items()}
    if any(definitions.get(name, definition) != definition for name, definition in own.items()):
        return merge_schema(adapter, definitions, mode, suffix + "_")
    definitions.update(own)
    return schema


def converter_for(hint, definitions, is_result):
    import pydantic

    if not hasattr(pydantic, "TypeAdapter"):
        raise Unsupported(f"a type of pydantic {pydantic.VERSION}, which is older than 2,")
    try:
        with warnings.catch_warnings():
            # Pydantic warns about an alias or a default in a parameter's Field, which Signature already handles.
            warnings.simplefilter("ignore")
            adapter = pydantic.TypeAdapter(hint)
        schema = merge_schema(adapter, definitions, "serialization" if is_result else "validation")
    except pydantic.PydanticUserError:
        raise Unsupported(hint) from None

    def convert(value):
        try:
            # From JSON, so that a strict model takes a date as text too.
            return adapter.validate_json(json.dumps(value))
        except pydantic.ValidationError as failure:
            found = [(path_of(error, value), error["msg"].removeprefix("Value error, ")) for error in failure.errors()]
            raise Violation([{"path": path, "message": message} for path, message in found]) from None

    return schema, convert
