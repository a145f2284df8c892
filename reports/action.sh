#!/usr/bin/env bash
# The steps of ../action.yml.
set -euo pipefail
home=$RUNNER_TEMP/mcpassay

# Splits $1 into `words`, with a shell's quotes, comments, variables and file patterns. Nothing in it is run.
split() {
    # The line feed ends the last word.
    local rest=$1$' \n' word='' pattern='' begun='' quoted='' wild='' piece matches wildcard
    local variable='^[$](\{([A-Za-z_][A-Za-z0-9_]*)\}|([A-Za-z_][A-Za-z0-9_]*))' single="^'([^']*)'"
    words=()
    while [ -n "$rest" ]; do
        piece=${rest:0:1}
        case $quoted$piece in
        [$' \t\r\n'])
            matches=()
            [ -z "$wild" ] || mapfile -t matches < <(compgen -G "$pattern" | LC_ALL=C sort)
            [ ${#matches[@]} -gt 0 ] || matches=("$word")
            [ -z "$begun$word" ] || words+=("${matches[@]}")
            word='' pattern='' begun='' wild='' rest=${rest:1}
            continue
            ;;
        [][*?!-])
            word+=$piece pattern+=$piece rest=${rest:1}
            [[ $piece != [[*?] ]] || wild=yes
            continue
            ;;
        '#') [ -n "$begun$word" ] || { rest=$'\n'${rest#*$'\n'} && continue; } ;;
        '~') [[ -n $begun$word || ${rest:1:1} != / ]] || piece=$HOME ;;
        '"') quoted='"' begun=yes piece='' ;;
        '""') quoted='' piece='' ;;
        "'")
            [[ $rest =~ $single ]] || refuse "a quote is not closed"
            piece=${BASH_REMATCH[1]} begun=yes rest=${rest:${#BASH_REMATCH[0]}-1}
            ;;
        *\\)
            if [[ -z $quoted || ${rest:1:1} == [$'\\"$`\n'] ]]; then
                rest=${rest:1}
                piece=${rest:0:1}
                piece=${piece%$'\n'}
            fi
            ;;
        *'$')
            if [[ $rest =~ $variable ]]; then
                rest=${rest:${#BASH_REMATCH[0]}-1}
                piece=$(printenv "${BASH_REMATCH[2]}${BASH_REMATCH[3]}") ||
                    refuse "the variable ${BASH_REMATCH[2]}${BASH_REMATCH[3]} is not set"
            elif [[ ${rest:1:1} == [\(\{[] ]]; then
                refuse "\$${rest:1:1} is not supported"
            fi
            ;;
        *'`' | [\|\&\;\<\>\(\)]) refuse "$piece is not supported" ;;
        esac
        rest=${rest:1} word+=$piece
        for wildcard in \\ '*' '?' '['; do piece=${piece//"$wildcard"/"\\$wildcard"}; done
        pattern+=$piece
    done
    [ -z "$quoted" ] || refuse "a quote is not closed"
}

refuse() {
    echo "The input run holds the arguments of mcpassay, and is given to no shell: $1." >&2
    finish 2
}

# Moves the report into place, and ends with the code $1. An older one must not be uploaded for a run that gave none.
finish() {
    local out=${MCPASSAY_OUT:-.} file
    mkdir -p -- "$out"
    for file in report.json report.html report.md junit.xml report.sarif badge.svg; do
        rm -f -- "$out/$file"
        [ ! -f "$new/$file" ] || mv -- "$new/$file" "$out/$file"
    done
    [ ! -f "$out/report.md" ] || cat -- "$out/report.md" >>"$GITHUB_STEP_SUMMARY"
    echo "exit-code=$1" >>"$GITHUB_OUTPUT"
    exit "$1"
}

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
    new=$(mktemp -d "$RUNNER_TEMP/report.XXXXXX") code=0
    split "$MCPASSAY_RUN"
    set -- "${words[@]}"
    # Our flags go before the target's command.
    before=()
    while [ $# -gt 0 ] && [ "$1" != -- ]; do
        before+=("$1")
        shift
    done
    # The report quotes the peer, and the runner obeys the commands that it finds in the log.
    token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
    echo "::stop-commands::$token"
    "$home/bin/mcpassay" "${before[@]}" --json "$new/report.json" --html "$new/report.html" --markdown "$new/report.md" \
        --junit "$new/junit.xml" --sarif "$new/report.sarif" --badge "$new/badge.svg" "$@" 2>&1 || code=$?
    printf '\n::%s::\n' "$token"
    finish "$code"
    ;;
esac
