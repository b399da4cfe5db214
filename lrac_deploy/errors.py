"""Errors that a user can act on."""

from pydantic import ValidationError


class InputError(Exception):
    """Bad usage or input. The message names the cause; commands print it and exit with status 2."""


def first_problem(error: ValidationError) -> str:
    """One line on the first field of a document that is wrong."""
    problem = error.errors()[0]
    field = ".".join(str(part) for part in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    if isinstance(problem["input"], str | int | float):
        message = f"{problem['input']!r:.60} is not supported: {message[0].lower()}{message[1:]}"
    return f"{field}: {message}" if field else message
