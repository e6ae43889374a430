# shellcheck shell=bash
# For a script whose tests are functions. Each runs as "SCRIPT --step FUNCTION", in a process of its own,
# because a function that tally_one called directly would carry on after a failed command.

self=$(realpath "$0")

# step TITLE FUNCTION [ARGUMENT...]
step() { tally_one "$1" "$self" --step "${@:2}"; }

# run_if_step ARGUMENT...: call it with the script's arguments, once the functions are defined.
run_if_step() {
    [[ ${1-} == --step ]] || return 0
    shopt -s inherit_errexit
    set -o errtrace
    trap 'echo "failed: $BASH_COMMAND" >&2' ERR
    "${@:2}"
    exit
}

# prints PATTERN CMD...: CMD succeeds, and a line of its output matches.
prints() {
    local output
    output=$("${@:2}" 2>&1 </dev/null) && grep -qE -- "$1" <<<"$output" && return
    printf '%s\nexpected success and: %s\n' "$output" "$1" >&2
    return 1
}

# prints_only TEXT CMD...: CMD succeeds, and prints exactly that.
prints_only() {
    local output
    output=$("${@:2}" 2>&1 </dev/null) && [[ $output == "$1" ]] && return
    printf '%s\nexpected success and only: %s\n' "$output" "$1" >&2
    return 1
}

# refuses PATTERN CMD...: CMD fails, and a line of its output matches.
refuses() {
    local output
    ! output=$("${@:2}" 2>&1 </dev/null) && grep -qE -- "$1" <<<"$output" && return
    printf '%s\nexpected failure and: %s\n' "$output" "$1" >&2
    return 1
}
