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
