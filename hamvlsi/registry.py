"""The processes, cell libraries and targets that `[chip]` can name.

Each stands here as "module:name", and is imported when it is first used.
"""

from pkgutil import resolve_name
from typing import Any

PROCESSES = {
    "sky130": "hamvlsi.pdk.sky130.process:SKY130",
}
CELL_LIBRARIES = {  # `cells = "auto"` takes the first that can build the network
    "linear": "hamvlsi.cells.linear.library:LINEAR",
    "piecewise": "hamvlsi.cells.piecewise.library:PIECEWISE",
    "sigmoid": "hamvlsi.cells.sigmoid.library:SIGMOID",
}
TARGETS = {
    "macro": "hamvlsi.targets.macro.target:MACRO",
    "tinytapeout": "hamvlsi.targets.tinytapeout.target:TINY_TAPEOUT",
}


def process_named(name: str) -> Any:
    return resolve_name(PROCESSES[name])


def library_named(name: str) -> Any:
    return resolve_name(CELL_LIBRARIES[name])


def target_named(name: str) -> Any:
    return resolve_name(TARGETS[name])
