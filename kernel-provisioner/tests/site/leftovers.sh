#!/bin/bash
# Prints each job that the test cluster still has, its files, and each user's process on its nodes.
set -euo pipefail
source "$(dirname "$0")/namespaces.sh"
case $TETHER_CLUSTER in
    yarn*) exec bash "$(dirname "$0")/yarn-cluster.sh" "$TETHER_CLUSTER" leftovers ;;
    drmaa) exec bash "$(dirname "$0")/grid-engine.sh" leftovers ;;
esac
squeue --noheader --format 'job %i %T %j'
for node in 1 2 3; do users_processes "$TETHER_NAMESPACES-node$node"; done
