# shellcheck shell=bash
# Builds what a site and its user would have, outside the checkout and readable by any user.
# Sourced after scripts/common.sh.
export TETHER_SITE=${TETHER_SITE:-/var/tmp/tether-site-$(id -u)}

# Root's own Python may be in a home that other users cannot enter.
site_python() { if is_root; then echo /usr/bin/python3; else command -v python3; fi; }

install_wheel() {
    rm -rf "$TETHER_SITE/dist"
    python -m build --wheel --no-isolation --outdir "$TETHER_SITE/dist" . > /dev/null
    "$TETHER_SITE/jupyter/bin/pip" install --quiet --disable-pip-version-check \
        --force-reinstall --no-deps "$TETHER_SITE"/dist/*.whl
}

# A further Jupyter, from the requirements of that name.
install_other_jupyter() {
    local folder=$TETHER_SITE/$1 wheel=("$TETHER_SITE"/dist/*.whl)
    once "$folder/stamp" "requirements/$1.txt" pyproject.toml -- \
        make_venv "$(site_python)" "$folder" -r "requirements/$1.txt" "${wheel[@]}"
    once "$folder/wheel.stamp" "${wheel[@]}" -- \
        "$folder/bin/pip" install --quiet --disable-pip-version-check --force-reinstall --no-deps "${wheel[@]}"
}

install_apptainer() {
    need_micromamba
    rm -rf "$TETHER_SITE/apptainer"
    micromamba create --quiet --yes --prefix "$TETHER_SITE/apptainer" --override-channels --channel conda-forge apptainer
    bash kernel-provisioner/tests/site/image.sh "$TETHER_SITE/apptainer" "$TETHER_SITE/dask.sif"
}

RELEASED_COMMIT=kernel-provisioner/tests/upgrade/released-commit

# The last release, from this repository's history and with its own dependencies. Only Slurm runs it.
build_release() {
    local folder=$TETHER_SITE/released
    rm -rf "$folder"
    mkdir -p "$folder/source"
    git archive "$(cat $RELEASED_COMMIT)" | tar -x -C "$folder/source"
    TETHER_WITHOUT_YARN=1 python -m build --wheel --no-isolation --outdir "$folder" "$folder/source" > /dev/null
    rm -rf "$folder/source"
}

# pyspark's package is a whole Spark. Here it lies where no Python looks, as a site's would.
install_spark() {
    rm -rf "$TETHER_SITE/spark-3.5"
    pip install --quiet --disable-pip-version-check --no-deps --no-compile \
        --target "$TETHER_SITE/spark-3.5" -r requirements/old-spark.txt
}

need_micromamba() { command -v micromamba >/dev/null || fail "This suite needs micromamba on the PATH."; }

# The oldest Python that the agent supports, conda itself, and the other module system.
install_conda() {
    need_micromamba
    cp "$(command -v micromamba)" "$TETHER_SITE/bin/micromamba"
    rm -rf "$TETHER_SITE/conda/envs"
    micromamba create --quiet --yes --root-prefix "$TETHER_SITE/conda" --name old-python \
        --override-channels --channel conda-forge --file requirements/conda.txt
}

# Much of the suites' time would go into starting programs. docs/performance.md states both changes.
tune_site() {
    local spark
    # An optional checker of URIs, which takes 2 s to import at each start of a server.
    rm -rf "$TETHER_SITE"/{jupyter,collaboration,hub,oldest}/lib/python*/site-packages/rfc3987_syntax*
    for spark in "$TETHER_SITE"/{engines/lib/python*/site-packages,spark-3.5}/pyspark; do
        [ -d "$spark" ] || continue
        mkdir -p "$spark/conf"
        printf 'spark.%s.defaultJavaOptions -XX:TieredStopAtLevel=1\n' driver executor > "$spark/conf/spark-defaults.conf"
    done
}

# The engines without Spark, whose jars are most of their size.
link_dask() {
    rm -rf "$TETHER_SITE/dask"
    cp -al "$TETHER_SITE/engines" "$TETHER_SITE/dask"
    rm -rf "$TETHER_SITE"/dask/{stamp,pyvenv.cfg,bin/[aA]ctivate*,lib/python*/site-packages/pyspark*}
    "$(site_python)" -m venv --without-pip "$TETHER_SITE/dask"
}

install_jupyter() {
    local site=$TETHER_SITE
    once "$site/jupyter/stamp" requirements/jupyter.txt -- \
        make_venv "$(site_python)" "$site/jupyter" -r requirements/jupyter.txt
    once "$site/jupyter/wheel.stamp" "${BUILD_INPUTS[@]}" kernel-provisioner/jupyterlab_tether -- install_wheel
}

install_engines() {
    local site=$TETHER_SITE
    once "$site/engines/stamp" requirements/engines.txt -- \
        make_venv "$(site_python)" "$site/engines" -r requirements/engines.txt
}

# The test cluster reaches no index, so environments are built from these wheels. uv lies where no PATH has it.
download_wheels() {
    rm -rf "$TETHER_SITE/wheels" "$TETHER_SITE/uv"
    "$TETHER_SITE/jupyter/bin/pip" download --quiet --disable-pip-version-check --dest "$TETHER_SITE/wheels" -r requirements/wheels.txt
    "$TETHER_SITE/jupyter/bin/pip" install --quiet --disable-pip-version-check --target "$TETHER_SITE/uv" "$TETHER_SITE"/wheels/uv-*.whl
}

install_bare() {
    once "$TETHER_SITE/bare/stamp" requirements/engines.txt -- make_venv "$(site_python)" "$TETHER_SITE/bare" ipykernel
}

build_site() {
    local site=$TETHER_SITE gateway
    umask 022
    mkdir -p "$site/bin"
    [ -O "$site" ] || fail "$site belongs to another user. Set TETHER_SITE to a folder of your own."
    if is_root; then
        need_packages python3-venv
        id tether-test &>/dev/null || useradd --create-home --shell /bin/bash tether-test
    fi
    cmp -s "$(command -v node)" "$site/bin/node" || install "$(command -v node)" "$site/bin/node"
    cp -R kernel-provisioner/tests/site/modulefiles "$site"
    install -D kernel-provisioner/tests/site/nvidia-smi.sh "$site/nvidia/nvidia-smi"
    side_by_side install_jupyter install_bare
    # The engines take minutes to install, which `npm test` does not have.
    [ "$1" != smoke ] || return 0
    install_engines
    if [[ $1 =~ ^(slurm|notebooks|sharing|old-spark|slow|yarn-.*)$ ]]; then
        once "$site/spark.stamp" requirements/old-spark.txt -- install_spark
    fi
    if [[ $1 =~ slow ]]; then once "$site/conda.stamp" requirements/conda.txt -- install_conda; fi
    if [[ $1 =~ ^(sites|yarn-slow|browser-laptop.*|bench)$ ]]; then once "$site/wheels.stamp" requirements/wheels.txt -- download_wheels; fi
    if [ "$1" = upgrade ]; then once "$site/released.stamp" $RELEASED_COMMIT -- build_release; fi
    if [[ $1 =~ (collaboration|hub|oldest|notebook)$ ]]; then install_other_jupyter "${BASH_REMATCH[1]}"; fi
    if [ "$1" = browser-hub ]; then
        once "$site/hub/proxy.stamp" requirements/hub.txt -- \
            npm install --silent --no-audit --no-fund --prefix "$site/hub" configurable-http-proxy
    fi
    if [ "$1" = oldest ]; then
        once "$site/oldest-dask/stamp" requirements/oldest-dask.txt -- \
            make_venv "$(site_python)" "$site/oldest-dask" -r requirements/oldest-dask.txt
    fi
    if [ "$1" = containers ]; then
        once "$site/apptainer/stamp" kernel-provisioner/tests/site/image.sh -- install_apptainer
    fi
    if [ "$1" = bench ]; then
        for gateway in {kernel,enterprise}-gateway; do
            once "$site/$gateway/stamp" "requirements/$gateway.txt" -- \
                make_venv "$(site_python)" "$site/$gateway" -r "requirements/$gateway.txt"
        done
    fi
    once "$site/dask/stamp" requirements/engines.txt -- link_dask
    tune_site
}
