#!/usr/bin/env python3
"""`vodbench run` as a Ray job: ray job submit --working-dir . -- jobs/full_eval.py [EXPERIMENT.yaml] [OPTIONS]"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "platform"))  # it need not be installed

from vodbench.cli import main

if __name__ == "__main__":
    main(["run", *sys.argv[1:]])
