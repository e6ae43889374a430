# shellcheck shell=bash disable=SC2154 # the variables come from contrib/lib
# The parts of contrib/check-packages that start from the tarball or a clone. Their steps run in /tmp of a
# throwaway system.

# The tarball is made afresh, but only once for all the parts.
make_tarball() {
    configure_build dist
    [[ -z ${tarball-} ]] || return 0
    logged "$build/dist.log" make -C "$build" dist
    # shellcheck disable=SC2016 # make expands it
    tarball=$build/$(make_value '$(PACKAGE)-$(VERSION).tar.gz')
}

# as_user CMD...: as somebody who owns the current directory and nothing else, and may read the compiler cache.
as_user() {
    local path=$CCACHE_DIR
    while path=$(dirname "$path") && [[ $path != / ]]; do chmod o+x "$path"; done
    useradd --create-home tester
    chown -R tester: .
    setpriv --reuid=tester --regid=tester --clear-groups env -u OMPI_ALLOW_RUN_AS_ROOT -u NBX_BUILD_DIR \
        HOME=/home/tester XDG_CACHE_HOME= CCACHE_READONLY=1 CCACHE_NOSTATS=1 CCACHE_TEMPDIR=/tmp "$@"
}

enter_tarball() {
    mkdir nbx && cd nbx || return
    tar -xf "$1" --strip-components=1
    export CCACHE_BASEDIR=$PWD
}

enter_clone() {
    git clone -q "file://$1" nbx && cd nbx || return
    export CCACHE_BASEDIR=$PWD
}

# A build in the source directory cannot share contrib/check's compilations, so it should be a quick one.
without_optimisation() { export CFLAGS=-O0 CXXFLAGS=-O0; }

system_files() { find /etc /usr -xdev \( -path /usr/local -o -path /usr/share/doc \) -prune -o -print | sort; }

install_system_wide() {
    enter_tarball "$1"
    without_optimisation
    ./configure
    make
    system_files >/tmp/before
    refuses 'the program failed' contrib/demo --installed
    prints 'Plain mpirun finds it' make install
    contrib/demo --installed
    nbx-doctor
    make uninstall
    system_files | diff /tmp/before -
}

# shellcheck disable=SC2016 # the user's shell expands these
install_as_user() {
    "enter_$1" "$2"
    without_optimisation
    as_user bash -exc '
        [[ -x configure ]] || ./autogen.sh
        ./configure --prefix="$HOME/nbx"
        make install
        make clean
        ~/nbx/bin/nbx-env contrib/demo --installed
        ~/nbx/bin/nbx-doctor
        (set +x; . /usr/share/modules/init/bash; module use ~/nbx/share/modulefiles; module load nbx
            contrib/demo --installed; nbx-doctor; module unload nbx; [[ -z ${OMPI_MCA_mca_base_component_path-} ]])
        make uninstall
        [[ -z $(find ~/nbx ! -type d) ]]'
}

demo_from_clone() {
    enter_clone "$1"
    prints 'The demo passed' env -u NBX_BUILD_DIR contrib/demo
}

# Root could write to the source directory that distcheck has made read-only.
distcheck_as_user() {
    enter_tarball "$1"
    ./configure
    CCACHE_BASEDIR=$PWD/$(basename "$1" .tar.gz) prints 'ready for distribution' as_user make distcheck
}

part_tarball() {
    make_tarball
    throwaway_step "the tarball installs with no --prefix, runs the demo and uninstalls" install_system_wide "$tarball"
    throwaway_step "an ordinary user installs the tarball, runs the demo and uninstalls" \
        install_as_user tarball "$tarball"
}

# A worktree's history may lie outside the checkout, where a throwaway system would not see it.
part_clone() {
    configure_build dist
    rm -rf "$build/nbx.git"
    git clone -q --bare "$root" "$build/nbx.git"
    throwaway_step "a clone runs contrib/demo" demo_from_clone "$build/nbx.git"
    throwaway_step "an ordinary user installs a clone, runs the demo and uninstalls" \
        install_as_user clone "$build/nbx.git"
}

part_distcheck() {
    make_tarball
    throwaway_step "make distcheck passes" distcheck_as_user "$tarball"
}
