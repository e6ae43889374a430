# shellcheck shell=bash disable=SC2154 # the variables come from contrib/lib
# The part of contrib/check-packages that mixes this release with the first one, as a half-done upgrade does.

first_release=a77354d

build_first_release() {
    say "Building nbx 0.1.0 in $1"
    rm -rf "$1" && mkdir -p "$1"
    git -C "$root" archive "$first_release" | tar -x -C "$1"
    logged "$1.log" env -C "$1" ./autogen.sh
    logged "$1.log" env -C "$1" ./configure --prefix="$1/prefix" CFLAGS=-O0 CXXFLAGS=-O0
    logged "$1.log" make -C "$1" install
}

# mixed_job BUILD OLD_PREFIX OLD_RANK HOSTS OPTION...: the other rank has this release. Prints the output on one line.
mixed_job() {
    local launcher=(mpirun --oversubscribe --bind-to none -n 2) status=0 output
    (($4 == 1)) || launcher=("$root/contrib/rigs/hosts" 2 "${launcher[@]}" --host 'h1,h2')
    output=$(timeout -k 5 60 "$1/contrib/nbx-env" "${launcher[@]}" "${@:5}" "$root/contrib/rigs/on-rank" "$3" \
        "OMPI_MCA_mca_base_component_path=$2/lib/openmpi:SYSTEM_DEFAULT" "$1/demo" 2>&1) || status=$?
    tr -s ' \n' ' ' <<<"$output"
    ((status != 124 && status != 137))
}

part_releases() {
    local old rank hosts component
    configure_debug_build
    build_nbx
    mpicc -o "$build/demo" "$root/contrib/demo.c"
    old=$build/first-release
    [[ -x $old/prefix/bin/nbx-env ]] || build_first_release "$old"
    for component in osc pml; do
        for hosts in 1 2; do
            for rank in 0 1; do
                step "$component/nbx says that rank $rank has another release, with hosts=$hosts" \
                    prints 'different versions of nbx \[wire-mismatch\]' \
                    mixed_job "$build" "$old/prefix" "$rank" "$hosts" --mca "$component" nbx
            done
        done
    done
}
