"""Every public function takes a network, or the path of its file."""

from pathlib import Path

from hamvlsi.errors import InputError
from hamvlsi.models import Network, load, state_space

NetworkOrPath = Network | Path | str


def as_network(source: NetworkOrPath) -> Network:
    if isinstance(source, Network):
        return source
    if isinstance(source, Path | str):
        return load(source)
    if hasattr(source, "A") and hasattr(source, "B"):
        return state_space(source)
    raise InputError(
        f"Expected a network or the path of its file, not a {type(source).__name__}. A model's "
        "function, such as hamvlsi.hamiltonian, makes a network from matrices."
    )
