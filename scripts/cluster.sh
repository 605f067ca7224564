#!/bin/bash
# A real cluster on this machine: cluster.sh up|down|status slurm
source "$(dirname "$0")/common.sh"

[[ ${1:-} =~ ^(up|down|status)$ && ${2:-} = slurm ]] || fail "Usage: npm run cluster -- up|down|status slurm"
is_root || fail "The test cluster needs root, to give each node a network namespace."

export NAME=tether NET=10.79.0 PORT=7817 DIR=/var/tmp/tether-slurm
export SLURM_CONF=$DIR/slurm.conf
slurm=kernel-provisioner/tests/site/slurm-cluster.sh
is_up() { [ "$(cat "/proc/$(cat $DIR/ctld/pid)/comm")" = slurmctld ]; } 2>/dev/null

case $1 in
    status) is_up ;;
    down) bash $slurm down ;;
    up)
        if ! is_up; then
            need_packages slurmctld slurmd slurm-client munge iproute2 lmod procps ||
                fail "Slurm could not be installed. The test cluster needs Debian's or Ubuntu's packages."
            bash $slurm down
            bash $slurm up >&2
        fi
        echo "export SLURM_CONF=$SLURM_CONF"
        ;;
esac
