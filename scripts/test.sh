#!/bin/bash
# test.sh SUITE...: installs and starts what each suite needs, and runs it.
# With one suite, arguments after `--` go to its runner.
source "$(dirname "$0")/common.sh"
source kernel-provisioner/tests/site/build.sh

TESTS=kernel-provisioner/tests
suites=() extra=()
while [ $# -gt 0 ] && [ "$1" != -- ]; do suites+=("$1"); shift; done
extra=("${@:2}")

use_slurm() {
    bash scripts/cluster.sh status slurm || trap 'bash scripts/cluster.sh down slurm' EXIT
    local exports
    exports=$(bash scripts/cluster.sh up slurm)
    eval "$exports"
}

use_chromium() {
    CHROMIUM=${CHROMIUM:-$(command -v chromium || command -v chromium-browser || command -v google-chrome || true)}
    if [ -z "$CHROMIUM" ]; then
        need_packages chromium fonts-liberation fonts-dejavu-core || return 1
        CHROMIUM=$(command -v chromium)
    fi
    export CHROMIUM
}

# Prints why the suite cannot run here, if it cannot.
obstacle() {
    if [[ $1 =~ slurm|slow|screenshots ]] && ! is_root; then echo "a real Slurm needs root"
    elif [[ $1 =~ browser|screenshots ]] && ! use_chromium; then echo "there is no Chromium; install it, or set CHROMIUM"
    elif [[ $1 =~ ^(unit|local)$ ]] && ! { command -v pgrep >/dev/null || need_packages procps; }; then
        echo "there is no ps or pgrep; install procps"
    elif [ "$1" = browser-local ] && ! need_java; then echo "Spark needs Java 17 or later"
    # The cluster's user sees only the system's programs.
    elif [[ $1 =~ slurm|slow|screenshots ]] && ! PATH=/usr/bin:/bin:/usr/sbin:/sbin need_java; then
        echo "Spark needs Java 17 or later in /usr/bin"
    fi
}

run_suite() {
    case $1 in
        lint)
            npx eslint --max-warnings 0 .
            npx prettier --log-level warn --check .
            ruff check --quiet
            ruff format --quiet --check
            shellcheck --external-sources --source-path=SCRIPTDIR .ci/run scripts/*.sh $TESTS/site/*.sh
            ;;
        types) npx tsc --noEmit; npx tsc -p kernel-provisioner; mypy ;;
        unit) npx jest; pytest -q $TESTS/unit ;;
        local | slurm | slow) pytest -v --durations=5 "$TESTS/$1" ${extra[@]+"${extra[@]}"} ;;
        browser-local | browser-slurm | screenshots)
            use_chromium
            TETHER_SUITE=$1 npx playwright test --config ui-tests ${extra[@]+"${extra[@]}"}
            ;;
        *) fail "There is no suite $1. See docs/development.md." ;;
    esac
}

set_up_checkout
failed=() skipped=()
for suite in "${suites[@]}"; do
    printf '\n=== %s\n' "$suite"
    reason=$(obstacle "$suite")
    if [ -n "$reason" ]; then
        skipped+=("$suite: $reason")
        continue
    fi
    if [[ ! $suite =~ lint|types|unit ]]; then build_checkout; fi
    if [[ $suite =~ ^(local|slurm|slow|browser-slurm|screenshots)$ ]]; then build_site "$suite"; fi
    if [[ $suite =~ slurm|slow|screenshots ]]; then use_slurm; fi
    # In an `if`, a failing command would not stop the suite.
    set +e
    (set -e; run_suite "$suite")
    status=$?
    set -e
    [ $status = 0 ] || failed+=("$suite")
done

echo
[ ${#skipped[@]} = 0 ] || printf 'SKIPPED %s\n' "${skipped[@]}"
[ ${#failed[@]} = 0 ] || fail "FAILED: ${failed[*]}"
[ ${#skipped[@]} = 0 ] || [ -z "${CI:-}" ] || fail "In CI, a skipped suite is a failure."
echo "Passed $((${#suites[@]} - ${#skipped[@]})) of ${#suites[@]} suites in $SECONDS s."
