# shellcheck shell=bash
# Debian's archive, reached through whichever mirror this machine's apt uses.

debian_mirror() {
    # shellcheck disable=SC2016 # apt expands the field
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p | grep . ||
        { echo "no Debian mirror is known: this needs Debian, after apt-get update" >&2 && return 1; }
}

# source_tarball PACKAGE RELEASE DIR: prints the path of a Debian source package's upstream tarball,
# fetched once into DIR. The apt state is our own, so this needs no root and changes no settings.
source_tarball() {
    local package=$1 release=$2 state=$3/apt-$2 mirror
    local apt=(apt-get -q -o "Dir::Etc::SourceList=$state/list" -o "Dir::Etc::SourceParts=$state/parts"
        -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state/cache")
    compgen -G "$state/${package}_*.orig.tar.?z" && return

    mirror=$(debian_mirror) || return
    mkdir -p "$state"/{lists/partial,cache,parts}
    echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $release main" >"$state/list"
    (cd "$state" && "${apt[@]}" update && "${apt[@]}" source --download-only --tar-only "$package") >&2 &&
        compgen -G "$state/${package}_*.orig.tar.?z"
}

# unpack_packages ARCHITECTURE DIR PACKAGE...: unpacks those packages of this system's release, with all that they
# depend on, into DIR. Nothing is installed, and the apt state is our own. The C library's headers are left out,
# since they would clash with those of a cross-compiler.
unpack_packages() {
    local architecture=$1 directory=$2 state=$2/apt package
    local apt=(apt-get -q -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
        -o "Dir::State::Lists=$state/lists" -o "Dir::State::Status=$state/status" -o "Dir::Cache=$state/cache"
        -o "Dir::State::Extended_States=$state/marks" -o Debug::NoLocking=1)
    mkdir -p "$state"/{lists/partial,cache/archives/partial} && touch "$state/status" && "${apt[@]}" update &&
        "${apt[@]}" install -y --download-only --no-install-recommends "${@:3}" || return
    rm -f "$state"/cache/archives/libc6-dev_*.deb
    for package in "$state"/cache/archives/*.deb; do dpkg-deb -x "$package" "$directory" || return; done
    rm -r "$state"
}
