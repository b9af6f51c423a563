#!/bin/bash
# sbatch deploy/skerry.sbatch walker.py:walk --time 36000
#
# The server takes the first node and workers the rest. Submit from a folder that all nodes share.
# A requeued job resumes its run; to continue one in a new job, set RUN to its folder.
#SBATCH --job-name=skerry
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --time=12:00:00
#SBATCH --requeue
#SBATCH --no-kill
#SBATCH --open-mode=append
set -eu

run=${RUN:-runs/job-$SLURM_JOB_ID}
others=$((SLURM_JOB_NUM_NODES - 1))
rm -f "$run.address"

srun --nodes="$others" --ntasks="$others" --cpus-per-task="$SLURM_CPUS_PER_TASK" \
    --exclude="$SLURMD_NODENAME" --kill-on-bad-exit=0 --no-kill \
    skerry worker "@$run.address" --processes "$SLURM_CPUS_PER_TASK" &

# With exec, the job lasts until the server has saved, also after a pre-emption's SIGTERM.
exec skerry server "$@" --listen 0.0.0.0:0 --address-file "$run.address" --out "$run" --resume
