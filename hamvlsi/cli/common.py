"""What every command shares: its arguments, its output and its exit status.

A command is a function `name(request: Request, **its_own_options) -> Outcome` that imports what
it needs inside its body, so that `--help` stays quick. One that reads no network has no request.
"""

import inspect
import json
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hamvlsi.errors import ToolError
from hamvlsi.progress import LOG, never_silent

if TYPE_CHECKING:
    from hamvlsi.models import Chip, Network

ChipOption = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Run on the programmable chip that is saved in this folder."),
]

_claims = ExitStack()  # holds the locks on output folders until the command ends


@dataclass(frozen=True)
class Request:
    """A request holds the argument and the options that every command takes."""

    path: Annotated[Path, typer.Argument(metavar="NETWORK", help="The network file.")]
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="DIR", help="The output folder. Default: out/NAME."),
    ] = None
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False
    target: Annotated[str | None, typer.Option(help="The chip: macro or tinytapeout.")] = None
    tile: Annotated[
        str | None, typer.Option(help="The tile's size: auto, 1x2, 2x2, 3x2, 4x2 or 6x2.")
    ] = None
    process: Annotated[str | None, typer.Option(help="The process: sky130 or gf180.")] = None
    cells: Annotated[str | None, typer.Option(help="auto, linear, piecewise or sigmoid.")] = None
    weights: Annotated[
        str | None, typer.Option(help="The weights: trimmed, fixed or programmable.")
    ] = None
    pattern: Annotated[
        str | None, typer.Option(help="A programmable chip's synapses: own, chain or dense.")
    ] = None
    order: Annotated[str | None, typer.Option(help="The placement: optimised or given.")] = None
    effort: Annotated[float | None, typer.Option(help="Scales each search. Default: 1.")] = None
    objective: Annotated[
        str | None, typer.Option(help="What placement minimises: crossings, wire_length or tracks.")
    ] = None
    seed: Annotated[int | None, typer.Option(help="The seed of the placement search.")] = None
    sizing: Annotated[
        float | None, typer.Option(help="Scales device area, for less error. Default: 1.")
    ] = None
    copies: Annotated[
        int | None, typer.Option(help="Parallel copies of every device: less mismatch and noise.")
    ] = None

    def chip(self, base: "Chip") -> "Chip":
        """The `[chip]` table, overridden by the flags of the same names."""
        from hamvlsi.models.keys import as_table

        flags = {key: getattr(self, key, None) for key in type(base).model_fields}
        given = {key: value for key, value in flags.items() if value is not None}
        return as_table(type(base), base.model_dump(exclude_unset=True) | given)

    def network(self, read: Callable[[Path], "Network"] | None = None) -> "Network":
        from hamvlsi.models import load

        network = (read or load)(self.path)
        return replace(network, chip=self.chip(network.chip))

    def folder(self, network: "Network", chip: Path | None = None) -> Path:
        """The output folder, in which no other run may now write.

        By default, a program for a saved `chip` stays out of that chip's own folder.
        """
        from hamvlsi.storage import claiming

        folder = self.out or network.default_folder() / ("program" if chip else "")
        _claims.enter_context(claiming(folder))
        return folder


@dataclass(frozen=True)
class Outcome:
    """An outcome is a command's result, with its summary and its exit status."""

    result: Any  # has to_json()
    summary: Iterable[Any]  # lines and tables for a person; a generator is not run under --json
    passed: bool = True
    failure_status: int = 1


def table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> Any:
    """A table for a summary, with floats to six digits."""
    from rich import box
    from rich.table import Column, Table

    columns = (Column(heading, overflow="fold") for heading in headings)
    drawn = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, show_header=any(headings))
    for row in rows:
        drawn.add_row(*(f"{cell:.6g}" if isinstance(cell, float) else str(cell) for cell in row))
    return drawn


def progress(message: str) -> None:
    with suppress(OSError):  # the work, and its exit status, matter more
        print(message, file=sys.stderr, flush=True)


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        progress(record.getMessage())


@contextmanager
def _showing_progress() -> Iterator[None]:
    """Standard output is kept for the result."""
    handler, level = _ToStandardError(), LOG.level
    LOG.addHandler(handler)
    LOG.setLevel(logging.INFO)
    try:
        with redirect_stdout(sys.stderr), never_silent():
            yield
    finally:
        LOG.removeHandler(handler)
        LOG.setLevel(level)


def print_json(document: dict[str, Any]) -> None:
    from hamvlsi.storage import plain

    print(json.dumps(plain(document), allow_nan=False), flush=True)


def _print_summary(summary: Iterable[Any]) -> None:
    from rich.console import Console

    console = Console(markup=False, emoji=False, highlight=False)
    for part in summary:
        console.print(part, soft_wrap=isinstance(part, str))


def command(function: Callable[..., Outcome]) -> Callable[..., None]:
    """The function as Typer wants it: with the request's fields beside its own options."""
    shared = inspect.signature(Request).parameters
    own = dict(inspect.signature(function, eval_str=True).parameters)
    fields = dict(shared) if own.pop("request", None) else {"as_json": shared["as_json"]}

    def run(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in fields}
        request = [Request(**given)] if "path" in given else []
        with _claims:
            with _showing_progress():
                outcome = function(*request, **arguments)
            try:
                if given["as_json"]:
                    print_json(outcome.result.to_json())
                else:
                    _print_summary(outcome.summary)
            except OSError as error:
                raise ToolError(f"The result could not be printed: {error.strerror}.") from None
        raise typer.Exit(0 if outcome.passed else outcome.failure_status)

    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (own | fields).values()]
    run.__name__, run.__doc__ = function.__name__, function.__doc__
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return run
