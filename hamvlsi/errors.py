"""What can go wrong, and the exit status that the command gives for it."""


class HamvlsiError(Exception):
    """A fault with a message for the user. A design that fails a check is a result, not this."""

    exit_status: int


class InputError(HamvlsiError):
    """Bad input or usage, a network that cannot be built included."""

    exit_status = 2


class ToolError(HamvlsiError):
    """ngspice or the process data is missing or broken."""

    exit_status = 3
