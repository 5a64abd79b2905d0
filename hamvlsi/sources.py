"""A hash of our own source code, for the key of a cached result that the code computes."""

import re
from pathlib import Path

from hamvlsi.storage import digest

IMPORT = re.compile(r"(?m)^[ \t]*(?:from|import) hamvlsi(?:\.(\w+)| import (\([^)]*|.*))")


def code_digest(package: Path) -> str:
    """Covers all of one of our packages, and all of each that it imports, however indirectly.

    Whole packages count, since a module may be handed a function by one that it does not import.
    """
    root, names = package.parent, [package.name]
    texts = {}
    for name in names:  # the list grows as it is read
        for path in (*root.glob(f"{name}.py"), *root.glob(f"{name}/**/*.py")):
            texts[path] = path.read_text(encoding="utf-8")
            imported = " ".join(map("".join, IMPORT.findall(texts[path])))
            names += set(re.findall(r"\w+", imported)) - set(names)
    return digest(*(texts[path] for path in sorted(texts)))
