"""Starts the JavaScript example from a thread, as `uv run` would, or as nobody's child."""

import os
import subprocess
import sys
import threading
import time

COMMAND = ["node", "examples/openai_store.js"]

if sys.argv[1] == "thread":
    threading.Thread(
        target=subprocess.run, args=[COMMAND], kwargs={"restore_signals": False}
    ).start()
else:
    if os.fork() == 0:
        if os.fork() == 0:
            os.execvp(COMMAND[0], COMMAND)
        os._exit(0)
    time.sleep(600)
