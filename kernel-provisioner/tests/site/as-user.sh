#!/bin/bash
# as-user.sh HOME [NAME=value]... COMMAND...: runs a command as a user of the site, never as root.
set -euo pipefail
home=$1
shift
user=$(id -un)
become=()
if [ "$(id -u)" = 0 ]; then
    user=tether-test
    id $user &>/dev/null || useradd --create-home --shell /bin/bash $user
    chown -R $user: "$home" 2>/dev/null || [ "$(stat -c %U "$home")" = $user ]
    become=(setpriv "--reuid=$user" "--regid=$user" --init-groups)
fi
cd "$home"
exec ${become[@]+"${become[@]}"} env -i HOME="$home" USER="$user" LANG=C.UTF-8 SHELL=/bin/bash \
    PATH="$TETHER_SITE/jupyter/bin:$TETHER_SITE/bin:/usr/bin:/bin" MODULEPATH="$TETHER_SITE/modulefiles" \
    ${SLURM_CONF:+"SLURM_CONF=$SLURM_CONF"} "$@"
