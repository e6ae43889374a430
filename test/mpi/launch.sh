# shellcheck shell=bash
# Starts one test program under mpirun on a named route, judges its output, and keeps the score.

hosts_rig=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/../../contrib/rigs/hosts")
passed=0 failed=0 skipped=0

export MPIRUN=${MPIRUN:-mpirun} NBX_ENV=${NBX_ENV:-$PWD/../../contrib/nbx-env}
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_btl_tcp_if_include=lo UCX_NET_DEVICES=lo
# With threads, the fast boxes of Open MPI 6.0.0rc2 hang even a program that has no window.
[[ $("$MPIRUN" --version 2>&1) != *') 6.0.0'* ]] || export OMPI_MCA_btl_sm_fbox_max=0

has_two_hosts() {
    [[ $1 == hosts* || $1 == card ]]
}

# launch ROUTE RANKS PROGRAM [ARGUMENT...]
launch() {
    local route=$1 ranks=$2 rig=() settings=() placement=() pml=() card=() wrapper temporary status=0
    shift 2
    read -ra wrapper <<<"${NBX_TEST_WRAPPER-}"
    case $route in
    default) ;;
    rma) settings=(OMPI_MCA_osc_nbx_shortcuts=0) ;;
    tcp) settings=(OMPI_MCA_osc_nbx_shortcuts=0 'UCX_TLS=tcp,self') ;;
    verbs) settings=(OMPI_MCA_osc_nbx_shortcuts=0 'UCX_TLS=rc,ud,self' UCX_NET_DEVICES=all) ;;
    hosts | card) ;;
    card-rma) settings=(OMPI_MCA_osc_nbx_shortcuts=0 OMPI_MCA_osc_nbx_remote_atomics=network) ;;
    hosts-rma) settings=(OMPI_MCA_osc_nbx_shortcuts=0) ;;
    *) echo "unknown route: $route" && return 2 ;;
    esac
    # The card comes after what the wrapper preloads, since a sanitizer must be first.
    # shellcheck disable=SC2016 # each rank's shell expands these
    [[ $route != card* ]] || card=(sh -c 'LD_PRELOAD="${LD_PRELOAD-} $0" exec "$@"' "$PWD/.libs/card.so")
    if has_two_hosts "$route"; then
        rig=("$hosts_rig" 2)
        placement=(--host "h1:$((ranks / 2)),h2:$((ranks - ranks / 2))")
    fi
    [[ -z ${NBX_TEST_PML-} ]] || pml=(--mca pml "$NBX_TEST_PML")
    # mpiruns that start at once race for their common directory, and Open MPI 5's fails if an earlier one with the
    # same process number has left its own behind.
    temporary=$(mktemp -d)
    env "TMPDIR=$temporary" "${settings[@]}" "${rig[@]}" timeout -k 5 "${job_limit_s:-300}" "$NBX_ENV" "$MPIRUN" \
        -n "$ranks" "${placement[@]}" --oversubscribe --bind-to none --stdin none --mca mpi_yield_when_idle 1 \
        --mca osc "${NBX_TEST_OSC:-nbx}" "${pml[@]}" "${wrapper[@]}" "${card[@]}" "$@" </dev/null || status=$?
    rm -rf "$temporary"
    return $status
}

can_make_hosts() {
    [[ $(id -u) == 0 ]] && "$hosts_rig" 1 true 2>/dev/null
}

skip() {
    echo "skip  $1"
    ((++skipped))
}

# judge TITLE COMMAND...: the command passes when it succeeds and prints its score and nothing else.
judge() {
    local title=$1 start=$SECONDS output status score='([0-9]+) passed, ([0-9]+) failed, ([0-9]+) skipped'
    shift
    output=$("$@" 2>&1)
    status=$?
    local cases_passed=0 cases_failed=0 cases_skipped=0 verdict='ok  ' score_line=none
    if [[ $output =~ $score ]]; then
        score_line=${BASH_REMATCH[0]}
        cases_passed=${BASH_REMATCH[1]} cases_failed=${BASH_REMATCH[2]} cases_skipped=${BASH_REMATCH[3]}
    fi
    if ((status != 0 || cases_passed + cases_skipped == 0)) || [[ $output != "$score_line" ]]; then
        verdict=FAIL
        ((cases_failed > 0)) || cases_failed=1
    fi
    printf '%s  %s (%s passed, %s skipped, %s s)\n' "$verdict" "$title" "$cases_passed" "$cases_skipped" $((SECONDS - start))
    [[ $verdict != FAIL ]] || printf '%s\nexit status %s\n' "$output" "$status" | sed 's/^/      /'
    ((passed += cases_passed, failed += cases_failed, skipped += cases_skipped))
}

# check ROUTE RANKS PROGRAM [ARGUMENT...]
check() {
    judge "$1, $2 ranks${NBX_TEST_PML:+, pml $NBX_TEST_PML}: ${*:3}" launch "$@"
}

report_score() {
    ((skipped == 0)) || echo "$skipped skipped"
    echo "$passed passed, $failed failed"
    ((failed == 0))
}
