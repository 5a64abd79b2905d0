"""The host's end of the serial port, which runs the driver in the board's own interpreter."""

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from functools import partial
from io import StringIO
from typing import Any

from hamvlsi.errors import ToolError

GREETING_SECONDS, REPLY_SECONDS = 3, 60  # selecting a project takes the firmware some seconds


class RemoteDriver:
    """It has the methods of `TileDriver`, and calls them on the board."""

    def __init__(self, port: str, script: str) -> None:
        from mpremote.transport_serial import SerialTransport

        self._port = port
        with self._explained():
            self._link = SerialTransport(port, timeout=GREETING_SECONDS)
        try:
            with self._explained():  # a soft reset would lose what the firmware set up at boot
                self._link.enter_raw_repl(soft_reset=False, timeout_overall=GREETING_SECONDS)
            self._execute(f"{script}\ntile = connect()")
        except BaseException:
            self._release()
            raise

    def __getattr__(self, method: str) -> Callable[..., Any]:
        if method.startswith("_"):
            raise AttributeError(method)
        return partial(self._call, method)

    def close(self) -> None:
        """A board that no longer answers has already raised its error."""
        with suppress(ToolError):
            with self._explained():  # which interrupts any call that is still running
                self._link.enter_raw_repl(soft_reset=False, timeout_overall=GREETING_SECONDS)
            self._call("close")
        self._release()

    def _call(self, method: str, *arguments: Any) -> Any:
        return ast.literal_eval(self._execute(f"print(repr(tile.{method}(*{arguments!r})))"))

    def _execute(self, text: str) -> str:
        with self._explained():
            printed, error = self._link.exec_raw(text, timeout=REPLY_SECONDS)
        if error:
            reason = error.decode(errors="replace").strip().splitlines()[-1]
            raise ToolError(f"The board on {self._port} says: {reason}.")
        return printed.decode(errors="replace").strip()

    def _release(self) -> None:
        with suppress(OSError):
            self._link.exit_raw_repl()
        with suppress(OSError):
            self._link.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from mpremote.transport import TransportError

        try:
            with redirect_stdout(StringIO()):  # mpremote prints what it did not understand
                yield
        except (TransportError, OSError, ValueError) as error:
            raise ToolError(
                f"No demo board answers on {self._port}: {error}. Check the cable and the port, "
                "and close any other program that uses it, such as the Tiny Tapeout Commander."
            ) from None
