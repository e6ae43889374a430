# shellcheck shell=bash disable=SC2154 # the variables come from contrib/lib
# The part of contrib/check-packages that builds for conda-forge's Open MPI. The version is that of Debian 13's
# source package, which supplies the headers.

conda=$cache/conda-openmpi-5.0.7
conda_headers=$conda-source

make_conda_environment() {
    command -v micromamba >/dev/null || die "conda-forge's Open MPI needs micromamba"
    mkdir -p "$cache"
    [[ -x $conda/bin/python ]] ||
        logged "$conda.log" micromamba create -y -p "$conda" -c conda-forge openmpi=5.0.7 mpi4py
}

# As docs/installing.md has it.
configure_conda_headers() {
    local source
    [[ ! -f $conda_headers/Makefile ]] || return 0
    source=$(source_tarball openmpi trixie "$cache")
    mkdir -p "$conda_headers"
    tar -xf "$source" -C "$conda_headers" --strip-components=1
    say "Configuring Open MPI's source in $conda_headers"
    logged "$conda_headers.log" env -C "$conda_headers" -u CFLAGS -u CXXFLAGS -u CC -u CXX ./configure \
        --with-hwloc="$conda" --with-libevent="$conda" --with-pmix=internal --without-prrte --enable-ipv6 \
        --disable-io-romio --disable-oshmem --disable-sphinx
}

# conda's mpicc would call conda's compiler.
activate_conda() { export PATH=$conda/bin:$PATH OMPI_CC=gcc; }

conda_needs_the_source() {
    local scratch=$1/without-source
    mkdir -p "$scratch"
    refuses 'pass --with-ompi-source' env -C "$scratch" "$root/configure" --with-ompi="$conda"
}

demo_runs_on_conda() {
    activate_conda
    "$1/prefix/bin/nbx-env" "$root/contrib/demo" --installed
    "$1/prefix/bin/nbx-env" "$1/prefix/bin/nbx-doctor"
}

# mpi4py_runs BUILD [MPIRUN-OPTION...]
mpi4py_runs() {
    activate_conda
    served_quietly 'done' "$1/prefix/bin/nbx-env" mpirun -n 3 --oversubscribe --bind-to none "${@:2}" \
        python "$root/test/installing/with_mpi4py.py"
}

part_conda() {
    make_conda_environment
    configure_conda_headers
    PATH=$conda/bin:$PATH configure_build conda --with-ompi="$conda" --with-ompi-source="$conda_headers"
    build_nbx
    logged "$build/install.log" make -C "$build" install
    step "configure asks for the source of conda-forge's Open MPI" conda_needs_the_source "$build"
    step "the demo runs on conda-forge's Open MPI" demo_runs_on_conda "$build"
    step "mpi4py runs on osc/nbx" mpi4py_runs "$build"
    step "mpi4py runs on osc/nbx with no shortcuts" mpi4py_runs "$build" --mca osc_nbx_shortcuts 0
    step "mpi4py runs on pml/nbx" mpi4py_runs "$build" --mca pml nbx
}
