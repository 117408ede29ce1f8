"""Settings, unchecked."""

from types import SimpleNamespace
from typing import Any, Self

Refused = ValueError


class Settings(SimpleNamespace):
    def edited(self, **changes: Any) -> Self:
        return type(self)(**vars(self) | changes)

    def model_copy(self, update: dict[str, Any]) -> Self:
        return self.edited(**update)

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(repr(self))
