#!/usr/bin/env python3
"""`vodbench run` as a Ray job: ray job submit -- jobs/full_eval.py [EXPERIMENT.yaml] [OPTIONS]"""

import sys

from vodbench.cli import main

if __name__ == "__main__":
    main(["run", *sys.argv[1:]])
