# shellcheck shell=bash disable=SC2154 # the variables come from contrib/benchmark
# The part of contrib/benchmark that times whole programs on two ranks. The setups take turns, a run each.

# Without nbx, "default" is Debian's choice for each window, and "sm-pt2pt" is Open MPI 4.1's without osc/rdma.
declare -A setups=(
    [nbx]='--mca osc nbx'
    [nbx_with_pml]='--mca osc nbx --mca pml nbx'
    [nbx_deferred]='--mca osc nbx --mca pml nbx --mca osc_nbx_defer_unlock 1'
    [default]='--mca osc ^nbx,ucx,pt2pt --mca mpool ^nbx'
    [sm-pt2pt]='--mca osc ^nbx,ucx,rdma --mca mpool ^nbx'
    [ucx]='--mca osc ucx --mca pml ucx --mca mpool ^nbx --mca opal_common_ucx_tls any --mca opal_common_ucx_devices any'
)

# run_program PLACE SETUP LIMIT-IN-SECONDS PROGRAM...: in an empty folder, since NWChem restarts from the files
# that it finds.
run_program() {
    local launcher options
    set_launcher "$1" 2 pinned
    read -ra options <<<"${setups[$2]}"
    rm -rf "$scratch/run" && mkdir "$scratch/run"
    env -C "$scratch/run" timeout -k 2 "$3" "$build/contrib/nbx-env" "${launcher[@]:0:pin_at}" "${options[@]}" \
        "${launcher[@]:pin_at}" "${@:4}" </dev/null 2>/dev/null
}

# Each of these takes PLACE SETUP, and prints the seconds, or fails.

# The time of one step. The program stops if its halo is wrong.
coarray_halo() {
    local steps=2000 seconds
    [[ $1 == node-* ]] || steps=40
    seconds=$(run_program "$1" "$2" 10 "$scratch/coarray_halo" "$steps") && [[ $seconds =~ ^[0-9.]+$ ]] &&
        awk "BEGIN { printf \"%.9f\n\", $seconds / $steps }"
}

# The time of the whole job. Every run must give the energy of the first, within 1e-8 hartree.
nwchem() {
    local start=$EPOCHREALTIME energy
    energy=$(NWCHEM_BASIS_LIBRARY=/usr/share/nwchem/libraries/ OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
        run_program "$1" "$2" "$nwchem_limit" nwchem.openmpi "$nwchem_input" |
        awk '/CCSD\(T\) total energy/ { print $NF }' | grep .) || return
    [[ -s $scratch/energy ]] || echo "$energy" >"$scratch/energy"
    awk "BEGIN { if ((($energy) - ($(<"$scratch/energy"))) ^ 2 > 1e-16) exit 1; print $EPOCHREALTIME - $start }"
}

# take_turns PLACE PROGRAM ROUNDS SETUP...: a setup that fails is left out of the later rounds.
take_turns() {
    local place=$1 program=$2 count=$3 round setup seconds field=("${@:4}") next
    for ((round = 1; round <= count; ++round)); do
        say "$place: $program, round $round of $count"
        next=()
        for setup in "${field[@]}"; do
            if seconds=$("$program" "$place" "$setup"); then
                next=("$setup" "${next[@]}")
            else
                say "$setup failed, or took too long"
                seconds=-
            fi
            echo "$setup $seconds"
        done
        field=("${next[@]}")
    done | jq -nrR --arg place "$place" --arg program "$program" -f "$bench/programs.jq"
}

time_programs() {
    local stock=(default sm-pt2pt ucx)
    if is_wanted coarray_halo; then
        mpifort -O2 -fcoarray=lib -o "$scratch/coarray_halo" "$bench/programs/coarray_halo.f90" -lcaf_openmpi
        take_turns "$1" coarray_halo "${rounds:-3}" "${stock[@]}" nbx nbx_deferred
    fi
    if is_wanted nwchem; then
        "$root/contrib/install-packages" nwchem
        take_turns "$1" nwchem "${rounds:-3}" "${stock[@]}" nbx nbx_with_pml
    fi
}
