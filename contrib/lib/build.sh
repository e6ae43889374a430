# shellcheck shell=bash disable=SC2154,SC2034 # root and jobs come from common.sh
# Builds the checkout for the Open MPI on PATH, and prepares the environment for running on it.

debug_flags='-O1 -g1'

open_mpi_version() {
    ompi_info --version 2>/dev/null | sed -n 's/^Open MPI v//p' | grep . ||
        die "there is no Open MPI on PATH: install openmpi-bin and libopenmpi-dev"
}

# Done here rather than by make, whose rules insist on the Automake version that last ran.
generate_configure() {
    local stamp=$root/config/autotools/stamp
    if [[ -e $stamp && -e $root/configure ]]; then
        find "$root"/{Makefile.am,configure.ac,config,contrib,ompi,opal,test} -newer "$stamp" \
            \( -name '*.a[cm]' -o -name '*.m4' -o -name Makefile.sources \) | grep -q . || return 0
    fi
    logged "$build/autogen.log" "$root/autogen.sh"
    touch "$stamp"
}

# choose_build NAME: sets $build to the directory for this NAME and this Open MPI.
choose_build() {
    local version
    [[ ! -e $root/config.status ]] ||
        die "the checkout itself is configured, which rules out other builds: run 'make distclean' first"
    version=$(open_mpi_version) || exit
    build=$(realpath -m "${NBX_BUILD_DIR:-$root/build}/$1-openmpi-$version")
    mkdir -p "$build"
}

# configure_build NAME [OPTION...]: the same, and configures it.
configure_build() {
    choose_build "$1"
    shift
    generate_configure

    # Two installations can have one version number, so the path is part of what was configured.
    local wanted
    wanted="$(command -v ompi_info) $*"
    [[ -f $build/Makefile && $(cat "$build/configured-for" 2>/dev/null) == "$wanted" ]] && return
    say "Configuring for Open MPI $(open_mpi_version) in $build"
    [[ ! -f $build/Makefile ]] || logged "$build/make.log" make -C "$build" clean
    logged "$build/configure.log" env -C "$build" "$root/configure" --prefix="$build/prefix" "$@"
    echo "$wanted" >"$build/configured-for"
}

# precompile HEADER: for libraries, programs and tests. The compiler takes the one that fits its options.
precompile() {
    local compiler
    [[ $1.gch/tests -nt $1 ]] && return
    # shellcheck disable=SC2016 # make expands these
    read -ra compiler < <(make_value '$(CXX) $(NBX_CXXFLAGS)'" $debug_flags")
    mkdir -p "$1.gch"
    printf '%s\n' '-fPIC -o libraries' '-o programs' '-DGTEST_HAS_PTHREAD=1 -o tests' |
        env -C "$1.gch" xargs -L 1 -P "$jobs" "${compiler[@]}" "$1"
}

# Several scripts share each of these two builds. Other options would make configure_build clean it.
# Its options and its precompiled headers halve the time that the debug build takes.
configure_debug_build() {
    choose_build check
    cp -u "$root/contrib/lib/precompiled.hpp" "$build"
    configure_build check --enable-werror --enable-debug CFLAGS='-O1 -g' \
        CXXFLAGS="$debug_flags -include $build/precompiled.hpp"
    precompile "$build/precompiled.hpp"
}

configure_release_build() { configure_build release --enable-werror; }

build_nbx() {
    say "Building nbx"
    logged "$build/make.log" make -C "$build" -j"$jobs"
}

# Sets $tests to the directory of the MPI test programs in contrib/check's build, which it brings up to date.
build_tests() {
    configure_debug_build
    build_nbx
    tests=$build/test/mpi
    logged "$build/make.log" make -C "$tests" -j"$jobs" check-programs
}

# make_value TEXT: TEXT with the configured build's make variables expanded.
# Make may first run configure again, so only the last line counts.
make_value() { make -s --no-print-directory -C "$build/test/unit" --eval "value: ; @echo $1" value | tail -n 1; }

# Our jobs stay on this machine, where root is as good a user as any.
prepare_local_jobs() {
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    export OMPI_MCA_btl_tcp_if_include=${OMPI_MCA_btl_tcp_if_include:-lo} UCX_NET_DEVICES=${UCX_NET_DEVICES:-lo}
}
