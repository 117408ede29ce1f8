"""The ways in which a request can be turned down. The API and the command line each present them."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError


class Refused(ValueError):
    """Input that cannot be used. `errors` maps each field at fault to what is wrong with it."""

    def __init__(self, errors: dict[str, str]) -> None:
        super().__init__(errors)
        self.errors = errors

    def __str__(self) -> str:
        return " ".join(f"{field}: {message}" for field, message in self.errors.items())

    @classmethod
    def of(cls, invalid: ValidationError, known: list[str]) -> "Refused":
        errors: dict[str, str] = {}
        for error in invalid.errors():
            if isinstance(cause := error.get("ctx", {}).get("error"), Refused):
                errors |= cause.errors
                continue
            field, *inside = error["loc"] or ["input"]
            message = error["msg"]
            if error["type"] == "extra_forbidden":
                message = f"There is no such field. The fields are: {', '.join(known) or 'none'}"
            elif inside and isinstance(inside[0], int):
                message = (
                    f"Item {inside[0] + 1}{''.join(f', {n}' for n in inside[1:] if isinstance(n, str))}: {message}"
                )
            errors.setdefault(str(field), f"{message}.")
        return cls(errors)


class NotDownloaded(Refused):
    """A run needs a dataset that has to be fetched first."""

    def __init__(self, errors: dict[str, str], dataset: str = "") -> None:
        super().__init__(errors)
        self.dataset = dataset


class TooLarge(Exception):
    """A file is past a stated limit."""


class Forbidden(Exception):
    """The key or link is valid, but not for this."""


class NotFound(Exception):
    """No such lab, run, view, probe or action."""


class WrongState(Exception):
    """The run's status does not allow this."""


class OverQuota(Exception):
    """Too much is going on already."""


class Unavailable(Exception):
    """The server cannot do this now, through no fault of the request."""


class ApiError(Exception):
    """In the client: the server turned a request down. `errors` has the message for each field at fault."""

    def __init__(self, status: int, problem: Mapping[str, Any]) -> None:
        super().__init__(problem["detail"])
        self.status = status
        self.errors: dict[str, str] = {error["field"]: error["message"] for error in problem.get("errors", ())}
