"""Region-based image search and annotation.

The public names are listed in `__init__.pyi`. Each is imported on first use, so that the command
line can answer without loading Numba.
"""

import logging

import lazy_loader

logging.getLogger(__name__).addHandler(logging.NullHandler())
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
