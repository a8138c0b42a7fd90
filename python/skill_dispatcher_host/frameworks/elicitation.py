"""For a call of `elicit`: the form's schema, and a function from the answer, or None, to the framework's result."""

import enum
import typing

CONFIRMATION = {"type": "object", "properties": {}}


def fastmcp_form(response_type, options):
    from fastmcp.server import elicitation

    if response_type is None:
        schema, accept = CONFIRMATION, lambda _: elicitation.AcceptedElicitation(data={})
    elif hasattr(elicitation, "parse_elicit_response_type"):
        config = elicitation.parse_elicit_response_type(response_type, **options)
        schema, accept = config.schema, lambda answer: elicitation.handle_elicit_accept(config, dict(answer))
    else:
        schema, accept = early_fastmcp_form(elicitation, response_type)
    return schema, lambda answer: elicitation.DeclinedElicitation() if answer is None else accept(answer)


def early_fastmcp_form(elicitation, kind):
    """Before 2.14, FastMCP has no function for this."""
    from pydantic import TypeAdapter

    kind = typing.Literal[tuple(kind)] if isinstance(kind, list) else kind
    is_scalar = kind in (bool, int, float, str) or typing.get_origin(kind) is typing.Literal or isinstance(kind, enum.EnumMeta)
    form = elicitation.ScalarElicitationType[kind] if is_scalar else kind

    def accept(answer):
        data = TypeAdapter(form).validate_python(dict(answer))
        return elicitation.AcceptedElicitation(data=data.value if is_scalar else data)

    return elicitation.get_elicitation_schema(form), accept


def sdk_form(model):
    from mcp.server import elicitation

    def result_of(answer):
        if answer is None:
            return elicitation.DeclinedElicitation()
        return elicitation.AcceptedElicitation(data=model.model_validate(dict(answer)))

    render = getattr(elicitation, "render_elicitation_schema", None)
    return render(model) if render else model.model_json_schema(), result_of
