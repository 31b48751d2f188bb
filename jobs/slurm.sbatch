#!/bin/bash
# One node's GPUs under Slurm:  sbatch jobs/slurm.sbatch EXPERIMENT.yaml --data /data/UA-DETRAC --out /scratch/run
# If the nodes are offline, first run the same arguments with `vodbench run --dry-run` on the login node.
#SBATCH --nodes=1
#SBATCH --gpus=4
#SBATCH --cpus-per-gpu=4
#SBATCH --mem-per-gpu=16G
#SBATCH --time=04:00:00
#SBATCH --signal=B:TERM@120
#SBATCH --requeue
#SBATCH --open-mode=append

.venv/bin/vodbench run "$@" &
run=$!
# Two minutes before the time is up, stop and queue again. The same command goes on from what is stored.
trap 'kill -TERM $run; wait $run; scontrol requeue "$SLURM_JOB_ID"' TERM
wait $run
