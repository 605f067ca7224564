#!/bin/bash
# grid-engine.sh up | down | status | exports | leftovers | run COMMAND...
# Debian's Grid Engine: a master and two nodes, each in namespaces of its own. This machine submits.
# shellcheck disable=SC2016  # the quoted scripts are for an inner shell, or for Grid Engine
set -euo pipefail
source "$(dirname "$0")/namespaces.sh"
DIR=/var/tmp/tether-drmaa NET=10.83.0 BRIDGE=gebr-tether NAMESPACES=ge-tether
PROGRAMS=$DIR/packages/usr/lib/gridengine SHARE=$DIR/packages/usr/share/gridengine
HOSTS=(master node1 node2)
SETTINGS=("SGE_ROOT=$DIR/root" SGE_CELL=default SGE_QMASTER_PORT=6444 SGE_EXECD_PORT=6445)

on_host() {  # host, command
    nsenter "--net=/run/netns/$NAMESPACES-$1" unshare --uts --mount sh -ec '
        hostname "$1"
        for file in hosts resolv.conf; do mount --bind "$0/$file" "/etc/$file"; done
        mount --bind "$0/packages/usr/lib/gridengine" /usr/lib/gridengine
        shift; exec "$@"' "$DIR" "$1" \
        env -i "PATH=$PROGRAMS:/usr/bin:/bin" "LD_LIBRARY_PATH=$PROGRAMS" "${SETTINGS[@]}" "${@:2}"
}

lay_out() {
    local root=$DIR/root arch
    arch=$(SGE_ROOT=$SHARE sh "$SHARE/util/arch")
    rm -rf "$root"
    mkdir -p "$root"/{bin,lib/"$arch",utilbin,default/common,spool/{db,qmaster/job_scripts,execd}}
    ln -s "$PROGRAMS" "$root/bin/$arch"
    ln -s "$PROGRAMS" "$root/utilbin/$arch"
    ln -s "$PROGRAMS"/*.so "$DIR"/packages/usr/lib/gridengine-drmaa/lib/* "$root/lib/$arch"
    printf '%s\n' "127.0.0.1 localhost" "$NET.1 $(hostname)" "$NET.10 master" "$NET.11 node1" "$NET.12 node2" > "$DIR/hosts"
    echo "nameserver 127.0.0.1" > "$DIR/resolv.conf"
    echo master > "$root/default/common/act_qmaster"
    sed -E "s#^(admin_user +).*#\1none#; s#^(ignore_fqdn +).*#\1true#; s#/usr/sbin#$root/bin#
        s#/var/spool/gridengine/spooldb#$root/spool/db#; s#/var/spool/gridengine#$root/spool#" \
        "$SHARE/default-bootstrap" > "$root/default/common/bootstrap"
    sed -E "s#/var/spool/gridengine#$root/spool#; s#/usr/bin/mail#/bin/true#; s#^(load_report_time +).*#\100:00:02#" \
        "$SHARE/default-configuration" > "$root/configuration"
}

configure() {
    local file=$DIR/root/form
    on_host master qconf -as "$(hostname),master"
    on_host master qconf -ah node1,node2
    on_host master qconf -Ap "$SHARE/util/resources/pe/smp"
    on_host master qconf -ssconf | sed -E 's/^(schedule_interval +).*/\10:0:1/; s/^(job_load_adjustments +).*/\1NONE/' > "$file"
    on_host master qconf -Msconf "$file"
    on_host master qconf -sq | sed -E 's/^(qname +).*/\1all.q/; s/^(hostlist +).*/\1node1 node2/; s/^(slots +).*/\14/
        s/^(pe_list +).*/\1smp/; s/^(load_thresholds +).*/\1NONE/; s#^(shell +).*#\1/bin/sh#; s/^(notify +).*/\100:00:03/' > "$file"
    on_host master qconf -Aq "$file"
}

await() {
    for _ in $(seq 300); do if "$@" &>/dev/null; then return; fi; sleep 0.2; done
    echo "Grid Engine did not start; see $DIR/root/spool/*/messages" >&2; exit 1
}

nodes_are_up() { [ "$(on_host master qhost | grep -cE '^node.* [0-9.]+G ')" = 2 ]; }

up() {
    umask 022
    unpack_packages "$DIR/packages" gridengine-{master,exec,client,common,drmaa1.0}
    mkdir -p /usr/lib/gridengine
    lay_out
    make_bridge "$BRIDGE" "$NET.1"
    for i in "${!HOSTS[@]}"; do add_host "$NAMESPACES-${HOSTS[i]}" "ge-tether-$i" "$BRIDGE" "$NET.$((10 + i))"; done
    on_host master spoolinit berkeleydb libspoolb "$DIR/root/spool/db" init
    on_host master spooldefaults.bin configuration "$DIR/root/configuration"
    on_host master spooldefaults.bin complexes "$SHARE/util/resources/centry"
    on_host master spooldefaults.bin usersets "$SHARE/util/resources/usersets"
    on_host master spooldefaults.bin managers root
    on_host master sge_qmaster
    await on_host master qconf -sh
    configure
    on_host node1 sge_execd
    on_host node2 sge_execd
    await nodes_are_up
}

down() {
    for i in "${!HOSTS[@]}"; do remove_host "$NAMESPACES-${HOSTS[i]}" "ge-tether-$i"; done
    ip link del "$BRIDGE" 2>/dev/null || true
}

leftovers() {
    on_host master qstat -u '*' -g d -r |
        awk '/^ *[0-9]+ / { id = $1; state = $5 } /Full jobname:/ { print "job", id, state, $3 }'
    for node in node1 node2; do users_processes "$NAMESPACES-$node"; done
}

case ${1:-} in
    up | down | leftovers) "$1" ;;
    status) [ -n "$(ip netns pids "$NAMESPACES-master" 2>/dev/null)" ] ;;
    exports) printf 'export %s\n' "${SETTINGS[@]}" "TETHER_NAMESPACES=$NAMESPACES" "PATH=$PROGRAMS:$PATH" ;;
    run) on_host master "${@:2}" ;;
    *) sed -n '2,3p' "$0" >&2; exit 2 ;;
esac
