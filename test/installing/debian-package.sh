# shellcheck shell=bash disable=SC2154,SC2034 # the variables come from contrib/lib
# The part of contrib/check-packages that tries the Debian package. Each step has a throwaway system of its own.

# served_quietly OUTPUT LAUNCHER...: with no options the job prints only OUTPUT. nbx's report shows who served it.
served_quietly() {
    prints_only "$1" timeout -k 5 120 "${@:2}"
    prints '^osc/nbx rank 1.* windows=[1-9]' env OMPI_MCA_osc_nbx_report=1 timeout -k 5 120 "${@:2}"
}

mpirun_uses_the_package() {
    local without_nbx
    mpicc -o app "$root/contrib/demo.c"
    without_nbx=$(timeout -k 5 120 mpirun -n 2 ./app </dev/null)
    dpkg -i "$1"
    served_quietly "$without_nbx" mpirun -n 2 ./app
    served_quietly "$without_nbx" mpirun -n 2 --mca pml nbx ./app
    nbx-doctor
    nbx-bench --only check --rounds 1 -- mpirun -n 2
}

cafrun_uses_the_package() {
    caf -o app "$root/test/startup/coarrays.f90"
    dpkg -i "$1"
    served_quietly 'done' cafrun -n 2 ./app
}

state_of_open_mpi() {
    system_files
    dpkg-divert --list
    find /usr/lib -name pmix-mca-params.conf -exec md5sum {} +
}

removing_the_package_restores_the_system() {
    state_of_open_mpi >before
    dpkg -i "$1"
    dpkg -i "$1"
    dpkg --remove openmpi-nbx
    state_of_open_mpi | diff before -
}

# The upgrade is the installed PMIx with one more setting.
the_package_outlives_an_upgrade_of_pmix() {
    local settings=$2 owner
    owner=$(dpkg-query -S "$settings" | cut -d: -f1)
    mkdir -p pmix/DEBIAN
    dpkg-query -L "$owner" | tar -c --no-recursion -T - | tar -x -C pmix
    dpkg-query -s "$owner" | sed '/^Status:/d; /^Version:/s/$/.1/' >pmix/DEBIAN/control
    echo '# upgraded' >>"pmix$settings"
    dpkg-deb -Znone --build pmix pmix.deb
    dpkg -i "$1"
    dpkg -i pmix.deb
    grep -x '# upgraded' "$settings"
    "$root/contrib/demo" --installed
}

part_deb() {
    local package settings
    package=$(DEBFULLNAME='R&D / Ops' DEBEMAIL=ops@example.org "$root/contrib/build-deb")
    build=$(dirname "$package")
    step "the package's maintainer is its builder" \
        prints_only 'R&D / Ops <ops@example.org>' dpkg-deb --field "$package" Maintainer
    throwaway_step "plain mpirun uses the package, quietly" mpirun_uses_the_package "$package"
    throwaway_step "plain cafrun uses the package, quietly" cafrun_uses_the_package "$package"
    throwaway_step "removing the package restores the system" removing_the_package_restores_the_system "$package"
    # shellcheck disable=SC2016 # make expands it
    settings=$(make_value '$(NBX_HIDING_FILE)')
    [[ -z $settings ]] || throwaway_step "the package outlives an upgrade of PMIx" \
        the_package_outlives_an_upgrade_of_pmix "$package" "$settings"
}
