# shellcheck shell=bash
# The Slurm that a test cluster runs. Sourced by slurm-cluster.sh.

NEW_ROOT=/var/tmp/tether-slurm-24.11
NEW_LIBRARIES=$NEW_ROOT/usr/lib/$(uname -m)-linux-gnu
SLURM_PROGRAMS=(bin/{sacct,sacctmgr,salloc,sbatch,scancel,scontrol,sinfo,squeue,srun,sshare}
    sbin/{slurmctld,slurmd,slurmdbd,slurmstepd})

# Debian 13's packages need their own C library, so they are unpacked beside it and linked to it.
unpack_new_slurm() (
    [ ! -e "$NEW_ROOT/done" ] || return 0
    rm -rf "$NEW_ROOT"
    local apt=$NEW_ROOT/apt package program
    mkdir -p "$apt"/{lists,archives}/partial
    echo 'deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian trixie main' > "$apt/sources.list"
    local options=(-qq -o "Dir::Etc::SourceList=$apt/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::Cache=$apt"
        -o "Dir::State::Lists=$apt/lists" -o Dir::State::status=/dev/null -o Debug::NoLocking=1)
    apt-get "${options[@]}" update
    apt-get "${options[@]}" install -y --download-only --no-install-recommends slurmctld slurmd slurmdbd liblua5.1-0
    # This slurmdbd fails with that release's MariaDB library, so it gets this machine's.
    rm "$apt"/archives/libmariadb3_*
    for package in "$apt"/archives/{lib,slurm,zlib}*.deb; do dpkg --extract "$package" "$NEW_ROOT"; done
    rm -rf "$apt"
    cd "$NEW_ROOT/usr" || exit
    # The packages' scripts would give the daemons their usual names.
    for program in sbin/*-wlm; do mv "$program" "${program%-wlm}"; done
    patchelf --set-interpreter "$NEW_LIBRARIES"/ld-linux-*.so.? "${SLURM_PROGRAMS[@]}"
    patchelf --force-rpath --set-rpath "$NEW_LIBRARIES/slurm-wlm:$NEW_LIBRARIES" \
        "${SLURM_PROGRAMS[@]}" "$NEW_LIBRARIES"/slurm-wlm/*.so
    touch "$NEW_ROOT/done"
)

link_programs() {  # the folder for the links
    local root='' program
    if [ -z "${OLD:-}" ]; then
        # Two clusters may start at once.
        { flock 9; unpack_new_slurm; } 9> "$NEW_ROOT.lock"
        root=$NEW_ROOT
    fi
    rm -rf "$1"
    install -d -m 755 "$1"
    for program in "${SLURM_PROGRAMS[@]}"; do ln -s "$root/usr/$program" "$1"; done
}
