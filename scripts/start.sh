#!/bin/bash
# Sets the checkout up and opens JupyterLab on an example. Arguments go to `jupyter lab`.
source "$(dirname "$0")/common.sh"

set_up_checkout
build_checkout
need_java || echo "There is no Java here, so Spark will not start. Install Java 17 or later." >&2

# A Jupyter of its own, so that trying Tether changes nothing in the user's.
demo=${TETHER_DEMO:-$PWD/.demo}
export JUPYTER_CONFIG_DIR=${JUPYTER_CONFIG_DIR:-$demo/config}
export JUPYTER_DATA_DIR=${JUPYTER_DATA_DIR:-$demo/data}
mkdir -p "$demo/notebooks" "$JUPYTER_CONFIG_DIR/tether/profiles"
for example in examples/*.ipynb; do
    [ -e "$demo/notebooks/${example##*/}" ] || cp "$example" "$demo/notebooks"
done
jupyter tether sync > /dev/null

if is_root; then set -- --allow-root "$@"; fi
cd "$demo/notebooks"
exec jupyter lab --LabApp.default_url=/lab/tree/dask.ipynb "$@"
