"""This module checks the keys and settings that a user typed."""

import difflib
from collections.abc import Collection, Iterable, Mapping
from typing import Any, TypeVar

from pydantic import ValidationError

from hamvlsi.errors import InputError
from hamvlsi.models.settings import Table

AnyTable = TypeVar("AnyTable", bound=Table)


def require_known(given: Iterable[str], known: Collection[str], what: str) -> None:
    """Refuse a word that is not known, and suggest the nearest one that is."""
    by_lower_case = {word.lower(): word for word in known}
    for word in given:
        if not isinstance(word, str) or word not in known:
            near = difflib.get_close_matches(str(word).lower(), by_lower_case, n=1)
            hint = f" Did you mean '{by_lower_case[near[0]]}'?" if near else ""
            raise InputError(f"Unknown {what}: {word!r}.{hint} Expected: {', '.join(known)}.")


def as_table(kind: type[AnyTable], values: AnyTable | Mapping[str, Any] | None) -> AnyTable:
    if isinstance(values, kind):
        return values
    title = f"[{kind.__name__.lower()}]"
    if not isinstance(values, Mapping | None):
        raise InputError(f"{title} must be a table of settings, not {values!r}.")
    require_known(values or {}, kind.model_fields, f"key in {title}")
    try:
        return kind.model_validate(dict(values or {}), strict=True)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        raise InputError(f"{title} {key} is {fault['input']!r}. {fault['msg']}.") from None
