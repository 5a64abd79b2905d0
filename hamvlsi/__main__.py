"""`python -m hamvlsi`."""

import sys

from hamvlsi.cli import run

sys.exit(run())
