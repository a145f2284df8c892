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
    # As an array, the text may have several lines and comments, and cannot go on to a second command.
    words=()
    bash -nc "words=($MCPASSAY_RUN"$'\n)' || { echo "exit-code=2" >>"$GITHUB_OUTPUT" && exit 2; }
    eval "words=($MCPASSAY_RUN"$'\n)'
    set -- "${words[@]}"
    # Our flags go before the target's command.
    before=()
    while [ $# -gt 0 ] && [ "$1" != -- ]; do
        before+=("$1")
        shift
    done
    new=$(mktemp -d "$RUNNER_TEMP/report.XXXXXX") out=${MCPASSAY_OUT:-.} code=0
    # The report quotes the peer, and the runner obeys the commands that it finds in the log.
    token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
    echo "::stop-commands::$token"
    "$home/bin/mcpassay" "${before[@]}" --json "$new/report.json" --html "$new/report.html" --markdown "$new/report.md" \
        --junit "$new/junit.xml" --sarif "$new/report.sarif" --badge "$new/badge.svg" "$@" 2>&1 || code=$?
    printf '\n::%s::\n' "$token"
    # If it could not run, an older report must not be uploaded in its place.
    mkdir -p "$out"
    for file in report.json report.html report.md junit.xml report.sarif badge.svg; do
        rm -f "$out/$file"
        [ ! -f "$new/$file" ] || mv "$new/$file" "$out/$file"
    done
    [ ! -f "$out/report.md" ] || cat "$out/report.md" >>"$GITHUB_STEP_SUMMARY"
    echo "exit-code=$code" >>"$GITHUB_OUTPUT"
    exit "$code"
    ;;
esac
