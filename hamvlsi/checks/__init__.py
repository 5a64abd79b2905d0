"""Physical checks of a GDS file, and its parasitics. Nothing here knows what the circuit does."""

from hamvlsi.checks.comparison import lvs
from hamvlsi.checks.design_rules import drc
from hamvlsi.checks.results import LvsResult, Violation

__all__ = ["LvsResult", "Violation", "drc", "lvs"]
