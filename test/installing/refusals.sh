# shellcheck shell=bash disable=SC2154 # the variables come from contrib/lib
# The part of contrib/check-in-tree in which configure must say why it cannot build nbx.

# configure_unfit_tree SOURCE DIR: one run with every obstacle, since a run takes minutes. The copy of SOURCE
# claims to be Open MPI 7.
configure_unfit_tree() {
    [[ ! $2/Makefile -nt $1/configure ]] || return 0
    say "Configuring Open MPI without UCX or C++20 in $2"
    rm -rf "$2"
    cp -a "$1" "$2"
    sed -i 's/^major=.*/major=7/; s/^minor=.*/minor=0/' "$2/VERSION"
    logged "$2/output" env -C "$2" ./configure --without-ucx CXXFLAGS=-std=c++17 --disable-mpi-fortran \
        --disable-oshmem --with-hwloc=external --with-libevent=external \
        --with-pmix="$(pkg-config --variable=prefix pmix)"
}

leaves_nbx_out() {
    local built
    built=$(grep -E '^MCA_(opal_common|opal_mpool|ompi_osc|ompi_pml)_(DSO|STATIC)_SUBDIRS =' "$1/Makefile")
    [[ $built == *osc/sm* && $built != *nbx* ]]
}

stand_alone_refuses_open_mpi_7() {
    local mock=$1/mock-open-mpi-7 tool
    mkdir -p "$mock/bin"
    for tool in ompi_info mpicc mpirun; do
        printf '#!/bin/sh\necho "Open MPI v7.0.0"\n' >"$mock/bin/$tool"
        chmod +x "$mock/bin/$tool"
    done
    refuses 'Open MPI 7.0.0 is not supported' env -C "$mock" "$root/configure" --with-ompi="$mock"
}

part_refusals() {
    local prefix unfit reason
    prefix=$("$root/contrib/build-in-tree" 4.1)
    unfit=$(dirname "$prefix")/unfit
    configure_unfit_tree "$(dirname "$prefix")/source" "$unfit"
    for reason in 'UCX was not found' 'there is no C\+\+20 compiler' 'Open MPI 7.0 is not supported'; do
        step "Open MPI's summary says: ${reason//\\/}" prints "^nbx is left out: .*$reason" cat "$unfit/output"
    done
    step "Open MPI is then configured to build without nbx" leaves_nbx_out "$unfit"
    configure_debug_build
    step "nbx's own configure refuses Open MPI 7 by name" stand_alone_refuses_open_mpi_7 "$build"
}
