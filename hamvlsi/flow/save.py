"""Saving a network as a file."""

from pathlib import Path

from hamvlsi.flow.arguments import NetworkOrPath, as_network
from hamvlsi.models import writer


def save(network: NetworkOrPath, path: Path | str) -> Path:
    """Write the network to `path`, which is a .toml file or a folder. Returns the file."""
    return writer.save(as_network(network), Path(path))
