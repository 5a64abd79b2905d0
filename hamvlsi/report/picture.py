"""Saving a Matplotlib figure."""

import threading
from pathlib import Path

from matplotlib.figure import Figure

from hamvlsi.storage import replacing

# Stages run side by side, and Matplotlib's parser of labels such as 10^3 is not safe in threads.
_DRAWING = threading.Lock()


def save_picture(figure: Figure, path: Path, dpi: float = 110) -> None:
    with _DRAWING, replacing(path) as scratch:
        figure.savefig(
            scratch, dpi=dpi, metadata={"Software": "hamvlsi"}, pil_kwargs={"compress_level": 3}
        )
