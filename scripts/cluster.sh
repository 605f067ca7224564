#!/bin/bash
# A real cluster on this machine: cluster.sh up|down|status KIND
# To inject a fault: cluster.sh start-node|stop-node|start-rm|stop-rm KIND N, or start-ctld|stop-ctld slurm
source "$(dirname "$0")/common.sh"

[[ ${1:-} =~ ^(up|down|status|(start|stop)-(node|ctld|rm))$ && ${2:-} =~ ^(slurm|second-slurm|old-slurm|yarn|yarn-secure|drmaa)$ ]] ||
    fail "Usage: npm run cluster -- up|down|status slurm|second-slurm|old-slurm|yarn|yarn-secure|drmaa"
is_root || fail "The test cluster needs root, to give each node a network namespace."

kind=$2
site=kernel-provisioner/tests/site

slurm() {
    export NAME=tether NET=10.79.0 PORT=7817 DIR=/var/tmp/tether-$kind
    case $kind in
        second-slurm) NAME=second NET=10.78.0 ;;
        old-slurm) export NAME=old NET=10.77.0 OLD=1 ;;
        # Version 2 would need a systemd to give the nodes their cgroups.
        *) [ ! -d /sys/fs/cgroup/freezer ] || [ ! -d /sys/fs/cgroup/memory ] || export CGROUP=1 ;;
    esac
    case $1 in
        status) { [ "$(cat "/proc/$(cat "$DIR/ctld/pid")/comm")" = slurmctld ]; } 2>/dev/null ;;
        exports) printf 'export %s\n' "SLURM_CONF=$DIR/slurm.conf" "TETHER_NAMESPACES=slurm-$NAME" "PATH=$DIR/bin:\$PATH" ;;
        *) bash $site/slurm-cluster.sh "$@" ;;
    esac
}

control() {
    case $kind in
        *slurm) slurm "$@" ;;
        drmaa) bash $site/grid-engine.sh "$@" ;;
        *) bash $site/yarn-cluster.sh "$kind" "$@" ;;
    esac
}

install_programs() {
    need_packages iproute2 nftables procps curl lmod || return 1
    case $kind in
        old-slurm) need_packages slurmctld slurmd slurm-client munge openssh-client openssl libwrap0 ;;
        *slurm) need_packages munge openssh-client openssl libwrap0 patchelf debian-archive-keyring \
            mariadb-{server,client}-core libmariadb3 ;;
        drmaa) need_packages libjemalloc2 libmunge2 libhwloc15 libdb5.3 libtirpc3 gcc libc6-dev ;;
        yarn) need_jdk && { [ -x /usr/bin/java ] || need_packages default-jre-headless; } ;;
        yarn-secure)
            command -v micromamba >/dev/null || fail "This cluster needs micromamba on the PATH, to get Java 8."
            need_jdk && need_packages krb5-kdc krb5-admin-server krb5-user ;;
    esac
}

if [ "$1" = up ]; then
    if ! control status; then
        install_programs || fail "The cluster's programs could not be installed. It needs Debian's or Ubuntu's packages."
        control down
        control up >&2
    fi
    control exports
else
    control "$1" "${@:3}"
fi
