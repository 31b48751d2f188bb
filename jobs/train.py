#!/usr/bin/env python3
"""`vodbench train` as a Ray job: ray job submit -- jobs/train.py RECIPE.yaml [OPTIONS]"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "platform"))  # it need not be installed

from vodbench.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
