from typing import Annotated

import typer

from hamvlsi.cli.common import Outcome, table
from hamvlsi.errors import ToolError


def doctor(
    prepare: Annotated[
        bool, typer.Option("--prepare", help="First fetch the models and characterise the cells.")
    ] = False,
    process: Annotated[
        str | None, typer.Option(help="The process to prepare, and to sign off: sky130 or gf180.")
    ] = None,
) -> Outcome:
    """What is installed, and how to get the rest."""
    from hamvlsi.flow.doctor import doctor

    health = doctor(prepare=prepare, process=process)
    rows = [
        (item.name, "ok" if item.found else "MISSING" if item.required else "absent", item.detail)
        for item in health.items
    ]
    last = "Ready to build." if health.passed else "Not ready to build."
    return Outcome(health, [table(("", "", ""), rows), last], health.passed, ToolError.exit_status)
