#!/bin/bash
# image.sh APPTAINER_PREFIX IMAGE: builds an image with Dask, and with a Python and a package that no host has.
set -euo pipefail
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
chmod 755 "$root"
micromamba create --quiet --yes --prefix "$root/usr" --relocate-prefix /usr --always-copy --no-pyc \
    --override-channels --channel conda-forge python=3.13 ipykernel distributed humanize bash coreutils
# Conda's programs expect a C library from the system.
for library in $(ldd /bin/sh | grep -o '/[^ ]*') /lib/*/lib{m,dl,pthread,rt,util,resolv}.so.?; do
    install -D "$library" "$root$library"
done
ln -s usr/bin "$root/bin"
mkdir -p "$root"/{etc,tmp,var/tmp,proc,sys,dev}
touch "$root"/etc/{passwd,group,hosts,resolv.conf}
PATH=$1/bin:$PATH apptainer --quiet build --force --mksquashfs-args -noD "$2" "$root"
