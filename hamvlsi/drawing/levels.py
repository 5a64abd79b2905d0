"""Track assignment: wires whose spans do not overlap may share a level."""

from collections.abc import Iterable, Sequence

Span = tuple[int, int]
Bundle = Sequence[Sequence[Span]]  # wires that stay together: their spans at successive levels


def first_fit(bundles: Iterable[Bundle], step: int) -> list[int]:
    """The lowest free level for each bundle in turn. Spans at a level stay over `step` apart.

    Given in the order of their left ends, single wires take the fewest levels possible.
    """
    bundles = list(bundles)
    origin = min((low for bundle in bundles for row in bundle for low, _ in row), default=0)
    taken: list[int] = []  # for each level, a bit for each step that is in use
    levels = []
    for bundle in bundles:
        masks = [0] * len(bundle)
        for index, row in enumerate(bundle):
            for low, high in row:
                masks[index] |= (4 << (high - origin) // step) - (1 << (low - origin) // step)
        level = 0
        while any(mask & used for mask, used in zip(masks, taken[level:], strict=False)):
            level += 1
        taken += [0] * (level + len(masks) - len(taken))
        for index, mask in enumerate(masks):
            taken[level + index] |= mask
        levels.append(level)
    return levels


def twin(name: str) -> str | None:
    """The other half of a differential net or a matched part: x_m for x_p."""
    return name[:-1] + "mp"[name[-1] == "m"] if name.endswith(("_p", "_m")) else None


def paired(names: Iterable[str]) -> list[tuple[str, ...]]:
    """The names in their order, with the two halves x_p and x_m together."""
    known = dict.fromkeys(names)
    groups = (
        tuple(sorted((name, other), reverse=True))
        if (other := twin(name)) and other in known
        else (name,)
        for name in known
    )
    return list(dict.fromkeys(groups))
