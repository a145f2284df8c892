#!/usr/bin/env bash
# The steps of ../action.yml.
set -euo pipefail
home=$RUNNER_TEMP/mcpassay

case $1 in
key)
    cd "$GITHUB_ACTION_PATH"
    sources=$(find Cargo.toml Cargo.lock conformance model reports vectors -type f | LC_ALL=C sort)
    # A binary needs the C library that it was built with.
    key=$({ echo "${ImageOS:-}"; git hash-object --stdin-paths <<<"$sources"; } | git hash-object --stdin)
    echo "key=$key" >>"$GITHUB_OUTPUT"
    ;;
install)
    # In the action's own folder, no toolchain file of the tested project applies.
    cd "$GITHUB_ACTION_PATH"
    [ -x "$home/bin/mcpassay" ] || cargo install --locked --path conformance/cli --root "$home"
    echo "$home/bin" >>"$GITHUB_PATH"
    ;;
run)
    eval "set -- ${MCPASSAY_RUN//$'\n'/ }"
    # Our flags go before the target's command.
    before=()
    while [ $# -gt 0 ] && [ "$1" != -- ]; do
        before+=("$1")
        shift
    done
    out=$MCPASSAY_OUT code=0
    rm -f "$out/report.md"
    "$home/bin/mcpassay" "${before[@]}" --json "$out/report.json" --html "$out/report.html" --markdown "$out/report.md" \
        --junit "$out/junit.xml" --sarif "$out/report.sarif" --badge "$out/badge.svg" "$@" || code=$?
    [ ! -f "$out/report.md" ] || cat "$out/report.md" >>"$GITHUB_STEP_SUMMARY"
    echo "exit-code=$code" >>"$GITHUB_OUTPUT"
    exit "$code"
    ;;
esac
