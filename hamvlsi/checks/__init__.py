"""DRC, LVS, extraction and sign-off work on a GDS file, and know nothing of what it computes."""

from hamvlsi.checks.comparison import lvs
from hamvlsi.checks.design_rules import drc
from hamvlsi.checks.extracted import Extraction
from hamvlsi.checks.extraction import extract
from hamvlsi.checks.results import LvsResult, Signoff, Violation
from hamvlsi.checks.tools import signoff

__all__ = ["Extraction", "LvsResult", "Signoff", "Violation", "drc", "extract", "lvs", "signoff"]
