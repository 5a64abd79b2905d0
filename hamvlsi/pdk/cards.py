"""What every process needs in order to cut a foundry's SPICE library down."""

import re
from pathlib import Path

from hamvlsi.errors import ToolError

MODEL_CARD = re.compile(r"(?m)^(?=\.model )")
BIN_EDGE_NM = 1  # ngspice accepts a size this far outside a bin


def covers_any(card: str, sizes_nm: set[tuple[int, int]]) -> bool:
    """Whether a bin's model card serves any of these widths and lengths."""
    edge = {key: float(x) * 1e9 for key, x in re.findall(r"([wl]m..) += (\S+)", card[:300])}
    return len(edge) == 4 and any(
        edge["wmin"] - BIN_EDGE_NM <= width <= edge["wmax"] + BIN_EDGE_NM
        and edge["lmin"] - BIN_EDGE_NM <= length <= edge["lmax"] + BIN_EDGE_NM
        for width, length in sizes_nm
    )


def split_library(text: str) -> tuple[str, dict[str, str]]:
    """A library's options and parameters, and its subcircuits by name."""
    pieces = re.split(r"(?s)(\.subckt .*?\n\.ends[^\n]*\n)", text)
    settings = re.findall(r"(?m)^\.(?:param|option).*\n(?:\+.*\n)*", "".join(pieces[::2]))
    return "".join(settings), {block.split(None, 2)[1]: block for block in pieces[1::2]}


def replaced(text: str, old: str, new: str, library: Path) -> str:
    """Half a rewrite would be a wrong model, so a text of another form is refused."""
    if old not in text:
        raise unreadable(library, f"a device's model lacks the text {old.splitlines()[0]!r}")
    return text.replace(old, new)


def unreadable(library: Path, cause: str) -> ToolError:
    return ToolError(
        f"hamvlsi cannot use {library}: {cause}. Install that PDK again, or unset PDK_ROOT to use "
        "the models that hamvlsi fetches."
    )
