# shellcheck shell=bash disable=SC2154 # the script that sources this file sets "release"
# Runs the script's arguments in a root of that Debian release.
self=$(realpath "$0")
# shellcheck source=common.sh
. "$(dirname "$0")/lib/common.sh"
. "$root/contrib/lib/debian.sh"

# The functions up to enter() run as root, in a mount namespace that ends with CMD.

# Made under another name, so that an interrupted run is not taken for a finished one. sid's script serves every
# release, also one that is newer than debootstrap.
bootstrap() {
    local mirror
    mirror=$(debian_mirror)
    say "Making a root of Debian $release in $system"
    rm -rf --one-file-system "$system.partial"
    logged "$system.log" debootstrap --variant=minbase "$release" "$system.partial" "$mirror" sid
    mv "$system.partial" "$system"
}

# share PATH...: makes each appear at the same place inside.
share() {
    local path
    for path; do
        [[ -e $system$path ]] || if [[ -d $path ]]; then mkdir -p "$system$path"; else touch "$system$path"; fi
        mount --rbind "$path" "$system$path"
    done
}

# enter SYSTEM UID:GID BUILD_DIR JOBS CMD...
enter() {
    local system=$1 user=$2 build_dir=$3 jobs=$4 home=/root
    local clean=(env PATH=/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C.UTF-8 TMPDIR=/tmp XDG_CACHE_HOME=)
    shift 4
    [[ -d $system ]] || bootstrap
    # contrib/rigs/hosts can only make its namespaces if / is a mount point.
    mount --rbind "$system" "$system"
    share /proc /sys /dev /etc/hosts /etc/resolv.conf "$root" "$build_dir"
    [[ $PWD == / || $PWD/ == "$root"/* ]] || share "$PWD"
    chroot "$system" "${clean[@]}" "$root/contrib/install-packages" build test deb # a user cannot install inside
    if [[ $user != 0:* ]]; then
        share /etc/passwd /etc/group
        home=/var/tmp
    fi
    exec chroot --userspec="$user" "$system" env -C "$PWD" "${clean[@]}" HOME="$home" \
        NBX_BUILD_DIR="$build_dir" NBX_JOBS="$jobs" "$@"
}

[[ ${1-} != --enter ]] || enter "${@:2}"
[[ $# -gt 0 && $1 != -* ]] || usage "$@"
[[ -d $cache/$release ]] || "$root/contrib/install-packages" chroot
build_dir=$(realpath -m "${NBX_BUILD_DIR:-$root/build}")
mkdir -p "$cache" "$build_dir"
as_root unshare --mount "$self" --enter "$cache/$release" "$(id -u):$(id -g)" "$build_dir" "$jobs" "$@"
