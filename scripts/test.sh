#!/bin/bash
# test.sh SUITE... [+ SUITE...]...: installs and starts what each suite needs, and runs it.
# Suites spend much of their time waiting, so each `+` begins a lane that runs beside the first, on another cluster.
# Arguments after `--` go to each suite's runner.
source "$(dirname "$0")/common.sh"
source kernel-provisioner/tests/site/build.sh

shopt -s extglob
TESTS=kernel-provisioner/tests
suites=() lanes=('')
while [[ $# -gt 0 && $1 != -- ]]; do
    if [ "$1" = + ]; then lanes+=(''); else suites+=("$1"); lanes[${#lanes[@]} - 1]+=" $1"; fi
    shift
done
extra=("${@:2}")

cluster_of() {
    case $1 in
        slurm | accounting | containers | healthy | sites | slow | smoke | oldest) echo slurm ;;
        long-sleep | notebooks | sharing | variables) echo second-slurm ;;
        upgrade | old-spark | old-slurm | chaos | move-faults) echo old-slurm ;;
        browser-@(slurm|laptop|laptop-themes|chaos|collaboration|hub|oldest|firefox|themes|notebook) | screenshots | bench) echo slurm ;;
        yarn | browser-yarn | yarn-slow | chaos-yarn) echo yarn ;;
        yarn-secure | drmaa) echo "$1" ;;
    esac
}

started=''
stop_cluster() {
    [ -z "$started" ] || bash scripts/cluster.sh down "$started"
    started=''
}

# Suites in a row share a cluster. One that was up before is left up.
use_cluster() {
    [ "$started" = "$1" ] || stop_cluster
    exports=''
    [ -n "$1" ] || return 0
    bash scripts/cluster.sh status "$1" || started=$1
    exports="$(bash scripts/cluster.sh up "$1")"
    exports+=$'\n'"export TETHER_CLUSTER=$1"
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
    if [ -n "$(cluster_of "$1")" ] && ! is_root; then echo "a real cluster needs root"
    elif [[ $1 =~ ^(lint|notebooks|old-spark)$ ]] && ! need_jdk; then echo "it needs a JDK and Maven"
    elif [ "$1" = browser-firefox ] && ! need_packages firefox-esr; then echo "it needs Debian's firefox-esr"
    elif [ "$1" = browser-hub ] && [ ! -d /sys/fs/cgroup/pids ] && [ ! -f /sys/fs/cgroup/cgroup.procs ]; then
        echo "it needs cgroups"
    elif [[ $1 =~ browser|screenshots|bench|upgrade ]] && ! use_chromium; then echo "there is no Chromium; install it, or set CHROMIUM"
    elif [[ $1 =~ ^(unit|local|lsf)$ ]] && ! { command -v pgrep >/dev/null || need_packages procps; }; then
        echo "there is no ps or pgrep; install procps"
    elif [ "$1" = healthy ] && ! { [ -c /dev/fuse ] && need_packages python3-fusepy; }; then
        echo "it needs /dev/fuse and Debian's python3-fusepy"
    elif [ "$1" = upgrade ] && ! git cat-file -e "$(cat $RELEASED_COMMIT)" 2>/dev/null; then
        echo "it needs the released commit; run git fetch --unshallow"
    elif [ "$1" = sites ] && ! need_packages r-cran-irkernel libpam-oath; then echo "it needs Debian's r-cran-irkernel and libpam-oath"
    elif [ "$1" = bench ] && ! need_packages rsync; then echo "it needs Debian's rsync"
    elif [[ $1 =~ ^(browser-local|lsf)$ ]] && ! need_java; then echo "Spark needs Java 17 or later"
    # The cluster's user sees only the system's programs.
    elif [ -n "$(cluster_of "$1")" ] && ! PATH=/usr/bin:/bin:/usr/sbin:/sbin need_java; then
        echo "Spark needs Java 17 or later in /usr/bin"
    fi
}

check_folder_sizes() {
    local crowded
    crowded=$(git ls-files src protocol kernel-provisioner/{src,jupyterlab_tether,yarn-bridge/src} |
        sed 's|/[^/]*$||' | sort | uniq -c | awk '$1 > 20')
    [ -z "$crowded" ] || fail "A source folder may hold 20 files. Split:"$'\n'"$crowded"
}

run_pytest() { pytest -v --durations=5 "$@" ${extra[@]+"${extra[@]}"}; }

run_suite() {
    case $1 in
        lint)
            npx eslint --max-warnings 0 .
            npx prettier --log-level warn --check .
            npx depcruise --output-type err-long src protocol kernel-provisioner/src
            PYTHONPATH=kernel-provisioner lint-imports --no-cache --no-logo
            check_folder_sizes
            node scripts/generate-protocol.mjs --check
            node scripts/generate-reference.mjs --check
            mkdocs build --strict --site-dir "$outcomes/site"
            ruff check --quiet
            ruff format --quiet --check
            shellcheck --external-sources --source-path=SCRIPTDIR .ci/run scripts/*.sh $TESTS/{site,site/hadoop,bench}/*.sh
            rm -rf kernel-provisioner/yarn-bridge/target
            mvn --batch-mode --quiet --file kernel-provisioner/yarn-bridge -Plint compile
            ;;
        types) npx tsc --noEmit; npx tsc -p kernel-provisioner; mypy ;;
        unit) npx jest; pytest -q $TESTS/unit ;;
        smoke | local | accounting | containers | healthy | sites | slow | oldest | lsf | drmaa | yarn | yarn-* | long-sleep | variables | move-faults)
            run_pytest "$TESTS/$1" ;;
        # Each test of Spark runs once for each version, which is in the test's name.
        slurm | notebooks | sharing) run_pytest "$TESTS/$1" -k 'not 3.5' ;;
        old-slurm) run_pytest $TESTS/{smoke,slurm/test_{dask,queue,init,scaling}.py} ;;
        old-spark) run_pytest $TESTS/{slurm,notebooks,sharing} -k 3.5 ;;
        upgrade) use_chromium; run_pytest "$TESTS/$1" ;;
        chaos | chaos-yarn) pytest -q -s $TESTS/chaos ${extra[@]+"${extra[@]}"} ;;
        accuracy) python $TESTS/accuracy.py ${extra[@]+"${extra[@]}"} ;;
        bench) use_chromium; PYTHONPATH=$TESTS python -u -m bench ${extra[@]+"${extra[@]}"} ;;
        browser-* | screenshots)
            use_chromium
            TETHER_SUITE=$1 npx playwright test --config ui-tests ${extra[@]+"${extra[@]}"}
            ;;
        *) fail "There is no suite $1. See docs/development.md." ;;
    esac
}

run_lane() {
    local suite status
    trap stop_cluster EXIT
    for suite in $1; do
        [ ! -f "$outcomes/skipped-$suite" ] || continue
        printf '\n=== %s\n' "$suite"
        use_cluster "$(cluster_of "$suite")"
        # In an `if`, a failing command would not stop the suite.
        set +e
        (set -e; eval "$exports"; run_suite "$suite")
        status=$?
        set -e
        [ $status != 0 ] || touch "$outcomes/passed-$suite"
    done
}

prepare() {
    local reason
    reason=$(obstacle "$1")
    if [ -n "$reason" ]; then
        echo "$1: $reason" > "$outcomes/skipped-$1"
        return
    fi
    if [[ ! $1 =~ lint|types|unit ]]; then build_checkout; fi
    if [[ ! $1 =~ lint|types|unit|browser-local ]]; then build_site "$1"; fi
}

outcomes=$(mktemp -d)
trap 'rm -rf "$outcomes"' EXIT
set_up_checkout
for suite in "${suites[@]}"; do prepare "$suite"; done
# Without job control, these lanes would ignore Ctrl-C.
set -m
groups=()
for ((lane = 1; lane < ${#lanes[@]}; lane++)); do
    (run_lane "${lanes[lane]}") < /dev/null &> "$outcomes/log-$lane" &
    groups+=("-$!")
done
set +m
trap 'kill -INT -- ${groups[@]+"${groups[@]}"} 2>/dev/null || true; wait; exit 130' INT TERM
set +e
(set -e; run_lane "${lanes[0]}")
wait
set -e
for ((lane = 1; lane < ${#lanes[@]}; lane++)); do cat "$outcomes/log-$lane"; done

echo
failed=() skipped=0
for suite in "${suites[@]}"; do
    if [ -f "$outcomes/skipped-$suite" ]; then
        echo "SKIPPED $(cat "$outcomes/skipped-$suite")"
        skipped=$((skipped + 1))
    elif [ ! -f "$outcomes/passed-$suite" ]; then
        failed+=("$suite")
        # A browser's failure would otherwise be far up, above the other lane's output.
        for report in test-results/"$suite"/*/error-context.md; do
            [ ! -f "$report" ] || sed -n '/^- Name:/,/^```yaml/p; /^> *[0-9]* |/p' "$report" | awk 'NF && ++shown <= 24'
        done
    fi
done
[ ${#failed[@]} = 0 ] || fail "FAILED: ${failed[*]}"
[ $skipped = 0 ] || [ -z "${CI:-}" ] || fail "In CI, a skipped suite is a failure."
echo "Passed $((${#suites[@]} - skipped)) of ${#suites[@]} suites in $SECONDS s."
