"""The onefile's first script. Run by itself, the onefile passes through to the entry point."""

import os
import sys

if target := os.environ.get("_AGENTMAIL_UNPACK"):
    from pathlib import Path

    from launcher import unpack

    sys.exit(unpack.main(Path(target)))
