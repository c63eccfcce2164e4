"""`python -m rbir_fast` is the `rbir` command."""

import sys

from rbir_fast.cli import main

sys.exit(main())
