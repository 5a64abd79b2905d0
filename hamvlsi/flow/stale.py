"""Removing what describes a chip, or a verdict on it, that no longer holds."""

import re
from collections.abc import Iterable
from pathlib import Path

from hamvlsi.cells.saved import CHIP_FILE
from hamvlsi.circuit.deck import MODELS_FILE
from hamvlsi.circuit.design import Design
from hamvlsi.errors import InputError
from hamvlsi.manifest import MANIFEST_FILE, Manifest
from hamvlsi.models.network import Network
from hamvlsi.models.starts import MAX_STARTS
from hamvlsi.registry import TARGETS, target_named
from hamvlsi.spice import ngspice
from hamvlsi.storage import write_text
from hamvlsi.targets.target import Target

# These names are filled in with the network's identifier.
REPORTS = ("{}_build.json", "{}_datasheet.html")
SIZE_PLOT = "{}_size.png"
# These are filled in with the circuit's name. RESULTS also depend on the start and the limits.
RESULTS = (
    *("{}_verify.csv", "{}_verify.png", "{}_extracted_verify.csv", "{}_extracted_verify.png"),
    *("{}_extracted_testbench.spice", "{}_montecarlo.csv", "{}_montecarlo.png", "{}_measured.png"),
    *("{}_rehearsal_bench.csv", "{}_rehearsal_bench.png"),  # what a real chip gave always stays
    *(f"{{}}_rehearsal_start{k}_bench.csv" for k in range(1, MAX_STARTS)),
    *(f"{{}}{x}_response.{kind}" for x in ("", "_extracted") for kind in ("csv", "png")),
    *(
        f"{{}}{x}_start{k}_testbench.spice"
        for x in ("", "_extracted")
        for k in range(1, MAX_STARTS)
    ),
)
NETLISTS = (
    *(CHIP_FILE, "{}_rehearsal_calibration.json"),
    *("{}.sym", "{}_extracted.spice", "{}_testbench.spice", "{}.spice"),
)
SCHEMATICS = "{}_xschem"  # a folder


def withdraw_verdict(network: Network, folder: Path) -> None:
    """Leaves nothing in the folder that says that a build of this network passed."""
    manifest = Manifest(folder)
    for each in REPORTS:
        manifest.remove(each.format(network.identifier), network.name)
    for target in _targets():
        # A file gains a verdict only once it is in the manifest.
        if (name := target.verdict_file) and (entry := manifest.entry(name)):
            path = folder / name
            if entry.network == network.name and manifest.is_ours(name):
                write_text(path, target.without_verdict(path.read_text(encoding="utf-8")))


def require_no_other_circuit(design: Design, folder: Path, names: Iterable[str]) -> None:
    """Refuse to overwrite another circuit's files. Without a manifest, its netlist shows them."""
    manifest = Manifest(folder)
    unrecorded = {name for name in names if (folder / name).exists() and not manifest.entry(name)}
    for other in _circuits(folder) - {design.name} if unrecorded else ():
        if taken := unrecorded.intersection(_files_of(other, folder)):
            raise InputError(
                f"{folder / min(taken)} belongs to the circuit {other}. Choose another folder "
                "with -o."
            )


def remove_stale(network: Network, design: Design, folder: Path) -> None:
    """Clear the way for this design's files, since a network has only one chip in a folder."""
    manifest, name, identifier = Manifest(folder), design.name, network.identifier
    reports = [each.format(identifier) for each in REPORTS]
    results = [each.format(name) for each in RESULTS] + reports + [SIZE_PLOT.format(identifier)]
    verdicts = list(reports)
    for target in _targets():
        own = target.files_in(folder, name)
        results += [each for each in target.network_files if each in own]
        verdicts += [each for each in own if each == target.verdict_file]

    stale = []
    for each in results:
        entry = manifest.entry(each)
        if entry.inputs != network.fingerprint if entry else each in verdicts:
            stale.append(each)
    _remove_trials(network, name, folder, keep_current=True)

    circuits = _circuits(folder)
    top_names = {name, *(target.top_name(identifier) for target in _targets())}
    for earlier in sorted(top_names):
        netlist = folder / f"{earlier}.spice"
        if manifest.other_owner(netlist.name, network.name):
            continue
        if earlier in circuits:
            replaced = earlier != name or netlist.read_bytes() != design.hardware.netlist.encode()
        else:  # a GDS without its netlist cannot be shown to be of this design
            replaced = any(manifest.is_ours(target.files(earlier)["gds"]) for target in _targets())
        if replaced:
            stale += reports + _files_of(earlier, folder)
            stale += [each for each in manifest.entries if each.startswith("signoff/")]
            _remove_trials(network, earlier, folder, keep_current=False)

    others = {file for each in circuits - top_names for file in _files_of(each, folder)}
    for each in stale:
        if manifest.entry(each) or each not in others:
            manifest.remove(each, network.name)


def _targets() -> list[Target]:
    """A folder may hold an earlier chip for any target."""
    return [target_named(name) for name in TARGETS]


def _circuits(folder: Path) -> set[str]:
    """The names of the circuits whose netlists hamvlsi wrote in the folder."""
    names = set()
    for path in filter(Path.is_file, folder.glob("*.spice")):
        with path.open("rb") as file:
            title = file.readline(200)
        if title.startswith(b"* Written by hamvlsi: the circuit %s," % bytes(Path(path.stem))):
            names.add(path.stem)
    return names


def _files_of(circuit: str, folder: Path) -> list[str]:
    """The netlist comes last, so that a removal that breaks off is taken up by the next run."""
    views = [name for target in _targets() for name in target.files_in(folder, circuit)]
    ours = re.compile(rf"{circuit}(_testbench|_\w+_\d+)?\.(sch|sym)")
    drawn = (folder / SCHEMATICS.format(circuit)).glob("*")
    views += [f"{each.parent.name}/{each.name}" for each in drawn if ours.fullmatch(each.name)]
    return views + [each.format(circuit) for each in RESULTS + NETLISTS]


def _remove_trials(network: Network, circuit: str, folder: Path, keep_current: bool) -> None:
    """Remove the folders that `montecarlo --trial` wrote."""
    netlist_file = f"{circuit}.spice"
    for trial in folder.glob(f"{circuit}_trial*/"):
        if not re.fullmatch(rf"{circuit}_trial\d+", trial.name):
            continue
        manifest = Manifest(trial)
        entry = manifest.entry(netlist_file)
        if keep_current and (entry is None or entry.inputs == network.fingerprint):
            continue
        if manifest.other_owner(netlist_file, network.name) or _circuits(trial) - {circuit}:
            continue
        usual = ["waveforms.csv", f"{circuit}_testbench.spice", MODELS_FILE, ngspice.INIT_FILE]
        for name in [*usual, *manifest.entries, netlist_file]:
            manifest.remove(name, network.name)
        if not Manifest(trial).entries:
            (trial / MANIFEST_FILE).unlink(missing_ok=True)
        if not any(trial.iterdir()):
            trial.rmdir()
