"""`python -m attnscope` is the command, for when pip's folder of commands is not on the PATH."""

import os
import signal
import subprocess
import sys

from ._command import locate

arguments = [str(locate()), *sys.argv[1:]]
if sys.platform == "win32":
    # Windows cannot replace a process. Ctrl-C reaches both, and is the command's to answer.
    signal.signal(signal.SIGINT, lambda *_: None)
    sys.exit(subprocess.call(arguments))
else:
    os.execv(arguments[0], arguments)
