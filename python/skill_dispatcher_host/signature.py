"""A function's parameters: their schema, and the values that they get."""

import inspect
import typing

from .converter_factory import ConverterFactory
from .converters import ANY, Converter, Field, convert_fields, object_schema
from .hints import inspect_signature, parameter_hint, takes_any_keyword
from .pydantic_converters import is_field
from .results import comparable
from .violations import convert_under

NOT_JSON = "<not JSON>"


class Signature:
    def __init__(self, function):
        self.function = function
        own = inspect_signature(function, follow_wrapped=False)
        self.signature = inspect_signature(function) if takes_any_keyword(own) else own
        # A decorator that passes on any keyword may also supply arguments, or take some for itself.
        self.is_decorated = takes_any_keyword(own) and not takes_any_keyword(self.signature)
        parameters = self.signature.parameters.values()
        self.takes_context = "ctx" in self.signature.parameters or "ctx" in own.parameters
        self.positional = [each for each in parameters if each.kind is each.POSITIONAL_ONLY]
        self.converters = ConverterFactory()
        self.fields = []
        # A default that is a pydantic Field() is not a usable value, so the Field's own default is passed instead.
        self.field_defaults = {}
        self.others = None
        # For each parameter that gets plain JSON in spite of its hint, the reason.
        self.unconverted = []
        for parameter in parameters:
            if parameter.kind is not parameter.VAR_POSITIONAL and self.is_argument(parameter):
                self.add(parameter)
        self.keys = {field.key for field in self.fields}

    def is_argument(self, parameter):
        return parameter.name != "ctx"

    def add(self, parameter):
        name, default = parameter.name, parameter.default
        infos = [default] if is_field(default) else []
        try:
            hint = parameter_hint(self.function, parameter)
            if is_field(default):
                hint = typing.Annotated[hint, default]
            infos = [note for note in getattr(hint, "__metadata__", ()) if is_field(note)]
            if default is None and hint is not typing.Any and not infos and type(None) not in typing.get_args(hint):
                hint = typing.Optional[hint]
            converter = self.converters.of(hint)
        except Exception as error:
            self.unconverted.append(f'the hint of "{name}" cannot be used ({error})')
            converter = Converter({}, ANY.convert)
        if parameter.kind is parameter.VAR_KEYWORD:
            self.others = converter
            return
        has_own_default = default is not parameter.empty and not is_field(default)
        for info in infos:
            if not has_own_default and not info.is_required():
                self.field_defaults[name] = info
            if info.description:
                converter.schema["description"] = info.description
        key = next((info.validation_alias for info in infos if isinstance(info.validation_alias, str)), name)
        self.fields.append(Field(name, key, converter, not has_own_default and name not in self.field_defaults))

    def schema(self):
        return self.converters.with_definitions(object_schema(self.fields, (self.others.schema or True) if self.others else False))

    def convert(self, args, declared, violations):
        fields = [field for field in self.fields if field.key in args] if self.is_decorated else self.fields
        arguments = convert_fields(fields, args, violations)
        for name, info in self.field_defaults.items():
            if name not in arguments:
                arguments[name] = info.get_default(call_default_factory=True)
        for key in args.keys() - self.keys:
            if self.others and key not in self.signature.parameters:
                arguments[key] = convert_under(key, self.others.convert, args[key], violations)
            elif key in declared and self.is_decorated and key not in self.signature.parameters:
                arguments[key] = args[key]
            elif key in declared:
                # Dropping it would run the function without that filter or restriction.
                raise TypeError(f'it does not take "{key}", which its record declares')
        return arguments

    def as_json(self, arguments):
        """Converted arguments under the keys that callers use, for `approval`."""
        keys = {field.name: field.key for field in self.fields}
        defaults = {name: each.default for name, each in self.signature.parameters.items() if name in keys}
        values = {}
        for name, value in {**defaults, **arguments}.items():
            if value is inspect.Parameter.empty:
                continue
            try:
                values[keys.get(name, name)] = comparable(value)
            except (TypeError, ValueError):
                values[keys.get(name, name)] = NOT_JSON
        return values

    def call(self, arguments):
        if not self.positional:
            return self.function(**arguments)
        leading = [arguments.pop(each.name, each.default) for each in self.positional]
        return self.function(*leading, **arguments)
