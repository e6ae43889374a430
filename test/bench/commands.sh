# shellcheck shell=bash disable=SC2154 # the variables come from test/startup
# What the cases of nbx-bench use, beside test/startup/commands.sh.

nbx_bench=$PWD/../../ompi/tools/nbx-bench/nbx-bench
ranks=2 before_mpirun=()

# bench OPTION...: prints the report and the exit status. FAULTS is for faults.c.
bench() {
    local status=0
    limit_s=200 limited "$nbx_env" "$nbx_bench" --rounds 1 "$@" -- "${before_mpirun[@]}" "${wrapper[@]}" "$MPIRUN" \
        -n "$ranks" "${placement[@]}" --oversubscribe --bind-to none env "FAULTS=${FAULTS-}" \
        "LD_PRELOAD=$PWD/.libs/faults.so" 2>"$scratch/progress" >"$scratch/report" || status=$?
    cat "$scratch/report"
    echo "status $status"
}

# bench_json FILTER OPTION...: prints what jq makes of the JSON report.
bench_json() { bench --json "${@:2}" | tail -n 1 && jq -c "$1" "$scratch/report"; }

# As a batch system would that has room for one job.
with_exclusive_launcher() {
    local before_mpirun=(flock --nonblock "$scratch/allocation")
    "$@"
}

# with_override LINE CMD...: as on a site whose openmpi-mca-params-override.conf has this line.
with_override() {
    mkdir -p "$scratch/etc"
    echo "$1" >"$scratch/etc/openmpi-mca-params-override.conf"
    OPAL_SYSCONFDIR=$scratch/etc "${@:2}"
}

# pretend OPTION...: prints the report and the exit status of a run without MPI; see pretend-launcher.
pretend() {
    LOG=$scratch/log limited "$nbx_bench" --rounds 1 "$@" -- "$here/../bench/pretend-launcher" 2>"$scratch/progress"
    echo "status $?"
}

# logged REGEX: how many jobs or requests of the pretend runs match.
logged() { echo "logged $(grep -cE -- "$1" "$scratch/log") times"; }

# Sets the array "wrapped" to a launcher that never starts a rank, behind a script that does not exec. It says when it
# runs, and after SIGTERM takes a moment before it says that it has cleaned up.
# shellcheck disable=SC2016 # the inner shells expand these
wrap_launcher() {
    wrapped=(bash -c '"$@"; exit' wrapper
        bash -c 'trap "sleep 0.3; echo cleaned up >$0/end; exit" TERM; sleep 60 & touch "$0/runs"; wait' "$scratch")
}

# interrupt SIGNAL: sends it to nbx-bench alone, as a terminal does.
interrupt() {
    wrap_launcher
    env --default-signal "$nbx_bench" -- "${wrapped[@]}" 2>/dev/null &
    until [[ -e $scratch/runs ]] || ! kill -0 $!; do sleep 0.05; done
    kill "-$1" $!
    wait $! 2>/dev/null
    echo "status $? $(cat "$scratch/end")"
    rm -f "$scratch"/{runs,end}
}
