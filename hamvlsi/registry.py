"""The processes, cell libraries and targets that `[chip]` can name.

Each stands here as "module:name", and is imported when it is first used.
"""

from pkgutil import resolve_name
from typing import Any

PROCESSES = {
    "sky130": "hamvlsi.pdk.sky130.process:SKY130",
    "gf180": "hamvlsi.pdk.gf180.process:GF180",
}
CELL_LIBRARIES = {  # `cells = "auto"` takes the first that can build the network
    "linear": "hamvlsi.cells.linear.library:LINEAR",
    "piecewise": "hamvlsi.cells.piecewise.library:PIECEWISE",
    "sigmoid": "hamvlsi.cells.sigmoid.library:SIGMOID",
}
PROGRAMMABLE_LIBRARIES: dict[str, str] = {  # the same cells, with `weights = "programmable"`
    "linear": "hamvlsi.cells.programmable.library:PROGRAMMABLE",
    "sigmoid": "hamvlsi.cells.memory.library:MEMORY",
}
TARGETS = {
    "macro": "hamvlsi.targets.macro.target:MACRO",
    "tinytapeout": "hamvlsi.targets.tinytapeout.target:TINY_TAPEOUT",
}


def process_named(name: str) -> Any:
    return resolve_name(PROCESSES[name])


def libraries(programmable: bool) -> dict[str, str]:
    return PROGRAMMABLE_LIBRARIES if programmable else CELL_LIBRARIES


def library_named(name: str, programmable: bool = False) -> Any:
    return resolve_name(libraries(programmable)[name])


def target_named(name: str) -> Any:
    return resolve_name(TARGETS[name])
