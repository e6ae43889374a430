#!/bin/sh
# Generates ./configure. A clone needs this once; a release tarball does not.
set -eu
cd "$(dirname "$0")"

require() {
    command -v "$1" >/dev/null && return
    echo "autogen.sh: $1 is missing: install the package $2" >&2
    exit 1
}

require autoreconf autoconf
require automake automake
require libtoolize libtool
require pkg-config pkg-config
mkdir -p config/autotools
exec autoreconf --install "$@"
