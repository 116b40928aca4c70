#!python
"""A wheel's `offramp` command: starts the native program with the LibTorch and OpenVINO of this Python."""

import os
import sys
from importlib import util
from pathlib import Path

package = util.find_spec("offramp")
assert package is not None
assert package.origin is not None
# Its __init__ would load them, only for the program to load them again.
sys.modules["offramp"] = util.module_from_spec(package)

from offramp._runtimes import libraries  # noqa: E402

try:
    folders = [*(str(library.parent) for library in libraries()), os.environ.get("LD_LIBRARY_PATH")]
except ImportError as error:
    sys.exit(f"offramp: error: {error}")
os.environ["LD_LIBRARY_PATH"] = ":".join(filter(None, folders))
os.execv(Path(package.origin).parent / "bin/offramp", sys.argv)
