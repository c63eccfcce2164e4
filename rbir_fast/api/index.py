"""The index that callers hold."""

from rbir_fast.api.annotating import Annotating
from rbir_fast.api.colours import ColourSearch
from rbir_fast.api.searching import Searching
from rbir_fast.api.teaching import Teaching
from rbir_fast.api.upkeep import Upkeep


class Index(Upkeep, Searching, ColourSearch, Teaching, Annotating):
    """A collection of images in a folder on disk.

    One object serves many threads. Other processes may read beside a writer, and see its commits.
    """
