"""A programmable chip is saved as a versioned file, so that any later network can run on it."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from hamvlsi.cells.library import library_of
from hamvlsi.circuit.hardware import Frame, Hardware
from hamvlsi.errors import InputError
from hamvlsi.models.settings import Chip
from hamvlsi.registry import library_named, process_named, target_named
from hamvlsi.routing import Placement

CHIP_FILE = "{}_chip.json"  # with the circuit's name
FORMAT = 1


class SavedChip(NamedTuple):
    """A saved chip is its hardware, with the `[chip]` table that it was made from."""

    hardware: Hardware
    settings: Chip


def chip_files(hardware: Hardware, settings: Chip) -> dict[str, str]:
    """The text of a programmable chip's file, under its name. Any other chip has none."""
    if not (programming := library_of(hardware).programming):
        return {}
    stated = settings.model_dump(exclude={"range"}, exclude_unset=True)
    named = settings.model_dump(include={"target", "process"})  # whatever the defaults become
    document = {
        "written_by": "hamvlsi",
        "format": FORMAT,
        "name": hardware.name,
        "design_hash": hardware.hash,
        "chip": stated | named | {"cells": hardware.library},
        "placement": asdict(hardware.placement),
        "blueprint": programming.blueprint(hardware),
    }
    lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in document.items())
    return {CHIP_FILE.format(hardware.name): "{\n" + ",\n".join(lines) + "\n}\n"}


def open_chip(place: Path | str) -> SavedChip:
    """The chip in this file, or in the one such file that this folder holds."""
    path = _file_in(Path(place))
    try:
        document = json.loads(path.read_bytes())
        if document["format"] > FORMAT:
            raise InputError(f"{path} is from a later release of hamvlsi. Upgrade to open it.")
        settings = Chip(**document["chip"])
        frame = Frame(
            document["name"],
            process_named(settings.process),
            target_named(settings.target).periphery,
            Placement.of(**document["placement"]),
        )
        programming = library_named(settings.cells, programmable=True).programming
        hardware = programming.rebuilt(document["blueprint"], frame)
        is_whole = hardware.hash == document["design_hash"]
    except (ValueError, LookupError, TypeError, ArithmeticError):
        is_whole = False
    if not is_whole:
        raise InputError(f"{path} is damaged or edited: it does not give the chip that it names.")
    return SavedChip(hardware, settings)


def _file_in(place: Path) -> Path:
    if place.is_file():
        return place
    found = sorted(place.glob(CHIP_FILE.format("*")))
    if len(found) > 1:
        raise InputError(f"{place} holds {len(found)} chips. Name one, such as {found[0]}.")
    if not found:
        raise InputError(
            f"{place} holds no programmable chip. Give the folder that netlist, layout or build "
            'wrote for a network with weights = "programmable".'
        )
    return found[0]
