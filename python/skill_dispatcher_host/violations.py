"""The ways in which a hint or a value is refused."""


class Unsupported(Exception):
    def __init__(self, hint):
        super().__init__(f"{getattr(hint, '__name__', hint)} has no JSON form")


class Violation(Exception):
    """A value is not of its type. Takes a message, or a list of paths with their messages."""

    def __init__(self, found):
        self.violations = [{"path": "", "message": found}] if isinstance(found, str) else found


def pointer_to(key):
    return "/" + str(key).replace("~", "~0").replace("/", "~1")


def convert_under(key, convert, value, violations):
    """Converts a part of a value. What is wrong with it is added to `violations`."""
    try:
        return convert(value)
    except Violation as failure:
        violations += [{**each, "path": pointer_to(key) + each["path"]} for each in failure.violations]
        return None
