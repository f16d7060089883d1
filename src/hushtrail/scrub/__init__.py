"""Remove secrets from text and from JSON values."""

from hushtrail.scrub.api import VERSION as VERSION
from hushtrail.scrub.api import ScrubbedValue as ScrubbedValue
from hushtrail.scrub.api import Scrubber as Scrubber
from hushtrail.scrub.api import scrub, scrub_value
from hushtrail.scrub.custom import CustomRules as CustomRules
from hushtrail.scrub.dotenv import mentions_dotenv as mentions_dotenv
from hushtrail.scrub.printers import Printer as Printer
from hushtrail.scrub.printers import printer_of as printer_of
from hushtrail.scrub.removals import Removal as Removal

__all__ = ["scrub", "scrub_value"]
