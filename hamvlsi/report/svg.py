"""The elements that charts and diagrams are written in. `drawing.css` gives them their looks."""

from collections.abc import Iterable
from importlib.resources import files

from markupsafe import Markup, escape

LETTER = 7  # the width of one, on average, in a wide font


def svg(title: str, size: tuple[float, float], parts: Iterable[str], style: str) -> Markup:
    width, height = size
    return Markup(
        f'<svg class="{style}" viewBox="0 0 {width:g} {height:g}" width="{width:g}" role="img" '
        f'aria-label="{escape(title)}">{"".join(parts)}</svg>'
    )


def as_file(drawing: Markup) -> str:
    """The drawing with its own style and paper, to stand alone."""
    opening, _, rest = str(drawing).partition(">")
    style = files(__package__).joinpath("datasheet/templates/drawing.css").read_text("utf-8")
    opening = opening.replace('class="', 'xmlns="http://www.w3.org/2000/svg" class="hamvlsi ', 1)
    paper = '<rect width="100%" height="100%" fill="#fff"/>'
    return f"{opening}><!-- Written by hamvlsi --><style>{style}</style>{paper}{rest}\n"


def text(words: str, x: float, y: float, style: str = "middle") -> str:
    return f'<text class="{style}" x="{x:.1f}" y="{y:.1f}">{escape(words)}</text>'


def upright(words: str, x: float, y: float, style: str = "middle") -> str:
    """Text that reads from the bottom up."""
    return f'<g transform="rotate(-90)">{text(words, -y, x, style)}</g>'


def path(steps: str, style: str, name: str = "") -> str:
    hint = f"<title>{escape(name)}</title>" if name else ""
    return f'<path class="{style}" d="{steps}">{hint}</path>'


def box(left: float, top: float, width: float, height: float) -> str:
    """The steps of a rectangle."""
    return f"M{left:.1f} {top:.1f}h{width:.1f}v{height:.1f}h{-width:.1f}z"


def moved(parts: Iterable[str], x: float, y: float, more: str = "") -> str:
    return f'<g transform="translate({x:g} {y:g}){more}">{"".join(parts)}</g>'
