"""Check a bundle or a ledger against docs/format.md, with no signer, store or network."""

from hushtrail.verify.bundle import verify_bundle
from hushtrail.verify.commitment import Opening, check_opening
from hushtrail.verify.keys import Quorum, read_keys
from hushtrail.verify.ledger import verify_ledger
from hushtrail.verify.lines import read_records
from hushtrail.verify.report import Problem, Report, RunSummary

__all__ = [
    "Opening",
    "Problem",
    "Quorum",
    "Report",
    "RunSummary",
    "check_opening",
    "read_keys",
    "read_records",
    "verify_bundle",
    "verify_ledger",
]
