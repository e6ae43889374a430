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
