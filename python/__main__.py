"""Runs one module's functions for skill-dispatcher. Arguments: the module, the project's root, the longest reply."""

import os
import sys
import threading
import time

from skill_dispatcher_host.serve import Host


def exit_with_parent(parent):
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


threading.Thread(target=exit_with_parent, args=(os.getppid(),), daemon=True).start()
Host(sys.argv[1], os.path.realpath(sys.argv[2]), int(sys.argv[3])).serve()
