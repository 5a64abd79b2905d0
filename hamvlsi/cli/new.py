import shlex
from pathlib import Path
from typing import Annotated

import typer

from hamvlsi.cli.common import Outcome


def new(
    model: Annotated[
        str, typer.Argument(help="A model, such as hopfield, or an example, such as benzene.")
    ] = "hamiltonian",
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", help="A .toml file, or its folder. Default: MODEL.toml."),
    ] = None,
) -> Outcome:
    """A commented network file to start from."""
    from hamvlsi.flow.new import examples, new

    started = new(model, out)
    summary = [
        f"Wrote {', '.join(map(str, started.files))}",
        f"Next: hamvlsi build {shlex.quote(str(started.files[0]))}",
        f"There are also: {', '.join(name for name in sorted(examples()) if name != model)}",
    ]
    return Outcome(started, summary)
