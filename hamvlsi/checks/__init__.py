"""Physical checks of a GDS file, and its parasitics. Nothing here knows what the circuit does."""

from hamvlsi.checks.comparison import lvs
from hamvlsi.checks.design_rules import drc
from hamvlsi.checks.extracted import Extraction
from hamvlsi.checks.extraction import extract
from hamvlsi.checks.results import LvsResult, Signoff, Violation
from hamvlsi.checks.tools import signoff

__all__ = ["Extraction", "LvsResult", "Signoff", "Violation", "drc", "extract", "lvs", "signoff"]
