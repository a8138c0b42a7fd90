"""Reads docstrings in the Google, NumPy and Sphinx styles."""

import re
import textwrap

ARGUMENTS = "args|arguments|parameters|params|keyword args|keyword arguments|other parameters|参数"
RETURNS = "returns?|返回值?"
OTHERS = "raises|yields|examples?|attributes|see also|references|异常|示例"
HEADING = re.compile(rf"^({ARGUMENTS}|{RETURNS}|{OTHERS}|notes?|warnings?)[ \t]*(?:[:：](.*)|\n-{{3,}}[ \t]*)$", re.I | re.M)
SPHINX_FIELD = re.compile(r"^:(\w+)([^:\n]*):(.*(?:\n[ \t]+.*)*)", re.M)
ENTRY = re.compile(r"^(\S.*)((?:\n(?:[ \t].*)?$)*)", re.M)
GOOGLE_ENTRY = re.compile(r"(?:- )?\**(\w+)\s*(?:[(（].*?[)）])?\s*[:：](.*)")


def one_line(text):
    return " ".join(text.split())


def read_entries(body, is_numpy):
    for head, rest in ENTRY.findall(textwrap.dedent(body)):
        google = GOOGLE_ENTRY.match(head)
        if is_numpy:
            yield from ((name.strip(" *"), one_line(rest)) for name in head.split(":")[0].split(","))
        elif google:
            yield google[1], one_line(google[2] + rest)


def read_docstring(text):
    """Gives the description, those of the parameters by name, and that of the result."""
    parameters, returns = {}, ""
    for field, subject, body in SPHINX_FIELD.findall(text):
        if field in ("param", "parameter", "arg", "argument", "key", "keyword") and subject.split():
            parameters[subject.split()[-1]] = one_line(body)
        elif field in ("return", "returns"):
            returns = one_line(body)
    description, *sections = HEADING.split(SPHINX_FIELD.sub("", text))
    for heading, inline, body in zip(sections[::3], sections[1::3], sections[2::3]):
        is_numpy = inline is None
        if re.fullmatch(ARGUMENTS, heading, re.I):
            parameters.update(read_entries(body, is_numpy))
        elif re.fullmatch(RETURNS, heading, re.I):
            # In NumPy's style the first line is the type.
            returns = one_line(body.strip().partition("\n")[2] if is_numpy else inline + body)
        elif not re.fullmatch(OTHERS, heading, re.I):
            description += f"\n\n{heading}: {inline or ''}{body}"
    return "\n\n".join(filter(None, map(one_line, description.split("\n\n")))), parameters, returns
