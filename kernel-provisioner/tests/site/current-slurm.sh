#!/bin/bash
# current-slurm.sh up|down: Debian 13's Slurm, as one node on the Slurm test cluster's host login2.
# Its daemons and jobs run in a chroot, so they see no user's home. `up` prints the folder that has
# its slurm.conf, and its commands for this machine.
# shellcheck disable=SC2016  # the quoted script is for an inner shell
set -euo pipefail
ROOT=/var/tmp/tether-trixie
OWN=/var/tmp/tether-current-slurm
MUNGE=$(dirname "$SLURM_CONF")/munge

install_root() {
    [ ! -e "$ROOT/done" ] || return 0
    rm -rf "$ROOT"
    debootstrap --variant=minbase --include=slurmctld,slurmd,slurm-client trixie "$ROOT" >&2
    touch "$ROOT/done"
}

write_files() {
    local libraries=$ROOT/usr/lib/x86_64-linux-gnu command
    rm -rf "$OWN"
    install -d -m 755 "$OWN"/{,state,spool} "$ROOT$OWN" "$ROOT$MUNGE" "$ROOT$libraries"
    grep -q ^tether-test: "$ROOT/etc/passwd" || getent passwd tether-test >> "$ROOT/etc/passwd"
    echo CgroupPlugin=disabled > "$OWN/cgroup.conf"
    cat > "$OWN/slurm.conf" <<CONF
ClusterName=current
SlurmctldHost=login2(127.0.0.1)
AuthInfo=socket=$MUNGE/socket
PluginDir=$libraries/slurm-wlm
StateSaveLocation=$OWN/state
SlurmdSpoolDir=$OWN/spool
SlurmctldPidFile=$OWN/slurmctld.pid
SlurmdPidFile=$OWN/slurmd.pid
SlurmctldLogFile=$OWN/slurmctld.log
SlurmdLogFile=$OWN/slurmd.log
SlurmdParameters=config_overrides
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
NodeName=login2 NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000
PartitionName=normal Nodes=ALL Default=YES
CONF
    for command in sbatch squeue scancel scontrol sinfo sacct; do
        printf '#!/bin/sh\nexec %s/ld-linux-x86-64.so.2 --library-path %s:%s/slurm-wlm %s "$@"\n' \
            "$libraries" "$libraries" "$libraries" "$ROOT/usr/bin/$command" > "$OWN/$command"
        chmod 755 "$OWN/$command"
    done
}

up() {
    install_root
    write_files
    nsenter "--net=/run/netns/$TETHER_NAMESPACES-login2" unshare --uts --mount sh -ec '
        hostname login2
        for folder in /proc /dev /sys "$1" "$2" "$0/usr/lib/x86_64-linux-gnu"; do mount --rbind "$folder" "$0$folder"; done
        printf "127.0.0.1 localhost login2\n" > "$0/etc/hosts"
        for daemon in slurmctld slurmd; do SLURM_CONF=$1/slurm.conf chroot "$0" $daemon; done' \
        "$ROOT" "$OWN" "$MUNGE" >&2
    for _ in $(seq 150); do
        if [ -s "$OWN/slurmd.pid" ] && [ -s "$OWN/slurmctld.pid" ]; then echo "$OWN"; return; fi
        sleep 0.2
    done
    echo "The daemons did not start. See the logs in $OWN." >&2; exit 1
}

down() {
    local daemon pid
    for daemon in slurmd slurmctld; do
        pid=$(cat "$OWN/$daemon.pid" 2>/dev/null) || continue
        [ "$(cat "/proc/$pid/comm" 2>/dev/null)" != $daemon ] || kill "$pid"
    done
}

case ${1:-} in
    up) up ;;
    down) down ;;
    *) sed -n '2,4p' "$0" >&2; exit 2 ;;
esac
