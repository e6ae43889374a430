# shellcheck shell=bash disable=SC2154 # the variables come from contrib/lib
# The part of contrib/check-packages that tries the RPM spec, with Debian's rpmbuild and Open MPI. RPM's database
# does not know Debian's packages, hence --nodeps.

build_install_and_erase_rpm() {
    local package
    export CCACHE_BASEDIR=$PWD
    rpmbuild -tb --nodeps --define "_topdir $PWD/rpm" "$1"
    package=$(echo rpm/RPMS/*/openmpi-nbx-[0-9]*.rpm)
    prints "^openmpi = $(open_mpi_version)\$" rpm -q --requires "$package"
    system_files >before
    rpm --dbpath "$PWD/database" --install --nodeps "$package"
    nbx-env "$root/contrib/demo" --installed
    nbx-bench --only check --rounds 1 -- mpirun -n 2
    rpm --dbpath "$PWD/database" --erase --nodeps openmpi-nbx
    # Directories that other packages may share stay behind.
    system_files | { diff before - || true; } | { ! grep nbx; }
}

part_rpm() {
    "$root/contrib/install-packages" rpm
    make_tarball
    throwaway_step "rpmbuild makes a package that installs, serves and is erased" build_install_and_erase_rpm "$tarball"
}
