"""Measures which way of running an object detector on video is the most accurate for a budget.

The Python interface is `vodbench.api`.
"""

import os

__version__ = "0.2.1"

# Both libraries report home unless told not to before they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

# A Ray that vodbench started has a private home folder. Its workers and jobs need the real one for model caches.
if "VODBENCH_REAL_HOME" in os.environ:
    os.environ["HOME"] = os.environ["VODBENCH_REAL_HOME"]
