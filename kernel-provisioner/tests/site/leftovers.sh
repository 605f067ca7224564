#!/bin/bash
# Prints each job that the test cluster still has, and each user's process on its nodes.
set -euo pipefail
squeue --noheader --format 'job %i %T %j'
for node in 1 2 3; do
    pids=$(ip netns pids "slurm-tether-node$node")
    ps -o user=,pid=,args= -p "${pids//$'\n'/,}" | { grep -v '^root ' || true; }
done
