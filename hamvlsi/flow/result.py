"""What the results of all the commands share."""

from typing import Any


class Result:
    """Gives a notebook tables and pictures, in place of every array that the result holds."""

    def _repr_html_(self) -> str:
        from hamvlsi.report.datasheet import fragment

        return fragment(self)

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        passed = getattr(self, "passed", None)
        verdict = "" if passed is None else ", passed" if passed else ", FAILED"
        printer.text(f"<{type(self).__name__}{verdict}>")
