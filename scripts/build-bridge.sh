#!/bin/bash
# Builds the YARN bridge into the Python package.
set -euo pipefail
cd "$(dirname "$0")/../kernel-provisioner"
jar=jupyterlab_tether/service/yarn-bridge.jar
rm -rf $jar yarn-bridge/target

if [ -n "${TETHER_WITHOUT_YARN:-}" ]; then
    echo "TETHER_WITHOUT_YARN is set, so this build cannot run kernels on YARN." >&2
    exit
fi
if ! command -v mvn > /dev/null || ! "${JAVA_HOME:+$JAVA_HOME/bin/}javac" -version &> /dev/null; then
    echo "There is no JDK or no Maven, so this build cannot run kernels on YARN. All else works." >&2
    exit
fi
mvn --batch-mode --quiet --file yarn-bridge -Dmaven.test.skip package
mkdir -p "${jar%/*}"
cp yarn-bridge/target/yarn-bridge.jar $jar
