# shellcheck shell=bash disable=SC2034 # the variables are for the scripts that source this file
# Locations and messages for every script in contrib/.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
cache=${XDG_CACHE_HOME:-$HOME/.cache}/nbx
jobs=${NBX_JOBS:-$(nproc)}

say() { echo "== $*" >&2; }

die() {
    echo "$(basename "$0"): $*" >&2
    exit 1
}

# usage ARGUMENT...: prints the script's opening comment and exits, with success if help was asked for.
usage() {
    sed -n '1d; /^# shellcheck/d; /^#/!q; s/^# \?//p' "$0"
    [[ ${1-} == -h || ${1-} == --help ]] && exit 0
    exit 2
}

# logged FILE CMD...: keeps a long step quiet unless it fails.
logged() {
    local log=$1
    shift
    "$@" >"$log" 2>&1 && return
    tail -n 40 "$log" >&2
    die "'$*' failed; the whole output is in $(realpath "$log")"
}

# as_root CMD...
as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        echo "$(basename "$0"): this needs root, and sudo is not installed" >&2
        return 1
    fi
}
