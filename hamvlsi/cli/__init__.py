"""The `hamvlsi` command."""

import errno
import gc
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

import typer

from hamvlsi.cli.common import command, print_json, progress
from hamvlsi.errors import HamvlsiError, InputError, ToolError

# Each is a module of this package that holds a function of the same name.
COMMANDS: list[str] = [
    "new",
    "analyze",
    "simulate",
    "route",
    "reduce",
    "netlist",
    "program",
    "verify",
    "response",
    "corners",
    "layout",
    "montecarlo",
    "size",
    "build",
    "calibrate",
    "doctor",
]

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback()
def _about() -> None:
    """Compile a Hamiltonian neural network to a verified analog circuit.

    Exit status: 0 passed, 1 the design failed a check, 2 bad input, 3 a missing or broken tool.
    """


for _name in COMMANDS:
    app.command()(command(getattr(import_module(f"{__name__}.{_name}"), _name)))


def run() -> int:
    """Run one command as a whole process, which handles signals and exits quickly."""
    gc.set_threshold(500_000)  # collecting the libraries' many objects outlasts a small job
    # OpenBLAS's idle threads would spin for long after each call, on cores that ngspice needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(each) != signal.SIG_IGN:  # as nohup leaves it
            signal.signal(each, _stop)
    try:
        status = main()
    except _Stopped as stopped:  # Python would wait for any kernel that is still running
        os._exit(stopped.status)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # Python would try again as it exits, and give a status of its own
            os._exit(status)
    gc.freeze()
    return status


class _Stopped(SystemExit):
    """A signal has ended the command."""

    def __init__(self, signal_number: int) -> None:
        self.status = 128 + signal_number
        super().__init__(self.status)


def _stop(number: int, _: object) -> None:
    """Leave no ngspice running, and unwind, so that no scratch file is left either."""
    if ngspice := sys.modules.get("hamvlsi.spice.ngspice"):
        ngspice.stop(ngspice.BATCH.get())
    raise _Stopped(number)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    status = InputError.exit_status
    try:
        return app(arguments or ["--help"], prog_name="hamvlsi", standalone_mode=False) or 0
    except HamvlsiError as error:
        message, status = str(error), error.exit_status
    except OSError as error:
        message = f"{error.filename}: {error.strerror}." if error.filename else str(error)
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            status = ToolError.exit_status
    except MemoryError:
        message, status = "The machine ran out of memory.", ToolError.exit_status
    except typer.TyperException as error:
        message = f"{error.format_message()} See hamvlsi --help."
    except Exception as error:  # Python's own status, 1, would blame the design
        traceback.print_exc()
        message, status = f"This is a fault in hamvlsi: {error!r}", ToolError.exit_status
    progress(f"Error: {message}")
    if "--json" in arguments:
        with suppress(OSError):  # standard output may be what failed
            print_json({"error": message, "exit_status": status})
    return status
