# shellcheck shell=bash disable=SC2154 # the runner sets "here" and "scratch"
# What the tables' "run" and "needs" lines can use.

source_root=$here/../..
nbx_env=$PWD/../../contrib/nbx-env
doctor=$PWD/../../ompi/tools/nbx-doctor/nbx-doctor
saboteur=$PWD/.libs/saboteur.so
environments=${NBX_CONDA_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/nbx}
conda=$environments/conda-openmpi old_ucx=$environments/conda-old-ucx
wrapper=() placement=()

# Cases start from the defaults, whatever the caller has set.
unset "${!UCX_@}" "${!OMPI_MCA_@}" "${!PMIX_MCA_@}" "${!HWLOC_@}"
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_btl_tcp_if_include=lo UCX_NET_DEVICES=lo
export OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_osc_nbx_report=1
# Debian 12 and 13 exclude these. Debian testing does not, and they would complain of wrong settings by themselves.
[[ $OMPI_VERSION != 6.* ]] || export OMPI_MCA_mca_base_param_files=$here/without-ucx.conf

limited() { TMPDIR=$scratch timeout -k 5 "${limit_s:-60}" "$@"; }

# launch RANKS [VAR=VALUE | RANK@VAR=VALUE]... PROGRAM...: the variables are for the ranks and not the launcher.
launch() {
    local ranks=$1 for_all=() for_one=()
    shift
    while [[ $1 == *=* ]]; do
        if [[ $1 =~ ^([0-9]+)@(.*) ]]; then
            for_one+=("$source_root/contrib/rigs/on-rank" "${BASH_REMATCH[@]:1}")
        else
            for_all+=("$1")
        fi
        shift
    done
    # Open MPI 5's mpirun prints an error if a short job has ended before it forwards the end of its input.
    limited "${wrapper[@]}" "$nbx_env" "$MPIRUN" -n "$ranks" "${placement[@]}" --oversubscribe --bind-to none \
        --stdin none env "${for_all[@]}" "${for_one[@]}" "$@"
}

# These go before launch. The first two keep mpirun from joining parts of different ranks' long outputs.
# with_ucx_log PATTERN launch...: after the job, prints what matches in UCX's debug log.
with_ucx_log() {
    [[ $2 == launch ]] || return 2
    launch "$3" UCX_LOG_LEVEL=debug "UCX_LOG_FILE=$scratch/ucx.%h.%p" "${@:4}" && grep -aho "$1" "$scratch"/ucx.*
}
# shellcheck disable=SC2016 # the ranks' shells expand these
with_whole_lines() {
    [[ $1 == launch ]] || return 2
    launch "$2" sh -c 'exec env "$@" 2>>"$0"' "$scratch/errors" "${@:3}" && cat "$scratch/errors"
}
only_nbx() { OMPI_MCA_osc=nbx "$@"; }
with_stock_ucx() { OMPI_MCA_osc=^pt2pt "$@"; }
# osc/sm makes only allocated windows, and Open MPI 4.1 needs osc/pt2pt for TCP.
with_any_component() { OMPI_MCA_osc=^none "$@"; }
with_pml_nbx() { OMPI_MCA_pml=nbx OMPI_MCA_pml_nbx_report=1 "$@"; }
with_pml_ucx() { OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any "$@"; }

sabotaged() {
    [[ $1 == launch ]] || return 2
    launch "$2" "LD_PRELOAD=$saboteur" "${@:3}"
}

under_thread_sanitizer() {
    [[ $1 == launch ]] || return 2
    launch "$2" "LD_PRELOAD=$(gcc -print-file-name=libtsan.so)" TSAN_OPTIONS=ignore_noninstrumented_modules=1 \
        OMPI_MCA_memory=^patcher UCX_MEM_EVENTS=n PMIX_MCA_gds=hash setarch -R "${@:3}"
}

# on_hosts H1 H2 CMD...: with that many ranks on each of two hosts.
on_hosts() {
    local wrapper=("$source_root/contrib/rigs/hosts" 2) placement=(--host "h1:$1,h2:$2")
    "${@:3}"
}

# with_dev_shm SIZE CMD...: Open MPI's own shared memory goes elsewhere.
with_dev_shm() {
    # shellcheck disable=SC2016 # the inner shell expands these
    local wrapper=(unshare -m sh -c 'mount -t tmpfs -o "size=$0" shm /dev/shm &&
        head -c "$1" /dev/zero >/dev/shm/taken && shift && exec "$@"' "$1" "${taken:-0}")
    OMPI_MCA_btl_vader_backing_directory=$scratch OMPI_MCA_btl_sm_backing_directory=$scratch "${@:2}"
}

with_full_dev_shm() { taken=1M with_dev_shm 1m "$@"; }

# with_pmi RANKS CMD...: without mpirun, under a stand-in for PMI-1.
with_pmi() {
    local rank pids=() pid status=0 job=$((65536 * (BASHPID % 30000 + 1)))
    for ((rank = 0; rank < $1; rank++)); do
        PMI_STORE=$scratch PMI_SIZE=$1 PMI_RANK=$rank FLUX_JOB_ID=$job \
            FLUX_PMI_LIBRARY_PATH=$PWD/.libs/pmi.so limited "$nbx_env" "${@:2}" &
        pids+=($!)
    done
    for pid in "${pids[@]}"; do wait "$pid" || status=$?; done
    return "$status"
}

# with_cuda CMD...: as in a CUDA-aware Open MPI 4.1 on a host with the driver. The job must be sabotaged.
with_cuda() {
    ln -s "$PWD/.libs/pmi.so" "$scratch/libcuda.so.1" # any library will do
    PRETEND=cuda LD_LIBRARY_PATH=$scratch "$@"
}

# Open MPI's own shared-memory transport complains where it cannot copy across.
without_single_copy() { OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_smsc=^cma "$@"; }

# The settings with which MPI_Init waits for no other rank.
without_fence() {
    OMPI_MCA_pmix_base_async_modex=1 OMPI_MCA_pmix_base_collect_data=0 OMPI_MCA_async_mpi_init=1 "$@"
}

# monitored CMD...: prints what Open MPI's monitoring has counted of one-sided operations.
monitored() {
    OMPI_MCA_pml_monitoring_enable=2 OMPI_MCA_pml_monitoring_enable_output=3 \
        OMPI_MCA_pml_monitoring_filename=$scratch/counts "$@" && grep -h '^[SR]' "$scratch"/counts*.prof | tr '\t' ' '
}

# on_conda CMD...: with conda-forge's Open MPI and UCX in place of those that nbx was built with.
on_conda() {
    [[ $1 == launch ]] || return 2
    PMIX_MCA_mca_base_component_path=$conda/lib/pmix MPIRUN=$conda/bin/mpirun launch "$2" "LD_LIBRARY_PATH=$conda/lib" "${@:3}"
}

# fault CALL:N [STEP...]: that call fails on rank 1, and the program gets the error back.
fault() { watched 2 "1@FAIL=$1" ./probe return-errors "${@:2}"; }

# data_fault RANK@FAIL=CALL:N [SETTING...]: three ranks that use UCX for everything, of which 2 is the origin and 0
# the target.
data_fault() { only_nbx sabotaged launch 3 OMPI_MCA_osc_nbx_shortcuts=0 "$@" ./hardships; }

# The memory hooks of Open MPI and UCX would take mmap away from the saboteur.
watched() { only_nbx sabotaged launch "$1" OMPI_MCA_memory=^patcher UCX_MEM_EVENTS=n "${@:2}"; }

# shellcheck disable=SC2120 # the tables pass options
doctor() { limited "$nbx_env" "$doctor" "$@"; }

# The doctor's JSON, as "topic/name@ranks: level: value" lines. A fault in its syntax is an error.
flatten_json() {
    # shellcheck disable=SC2016 # Perl expands these
    perl -MJSON::PP -0777 -ne '$report = decode_json($_); print "can_serve: ", $report->{can_serve} ? "yes\n" : "no\n";
        print "$$_{topic}/$$_{name}\@", join(",", @{$$_{ranks}}), ": $$_{level}: $$_{value}\n" for @{$report->{findings}}'
}

# The launcher loads GPU plugins of hwloc, and no longer does with the doctor's remedy.
try_remedy_for_gpu_plugins() {
    local remedy
    loads() { LD_DEBUG=files LD_DEBUG_OUTPUT=$scratch/$1 launch 1 true && cat "$scratch/$1".* | grep -cE 'calling init: .*hwloc_(opencl|gl|cuda|nvml|rsmi|levelzero)\.so'; }
    remedy=$(HWLOC_XMLFILE=$here/topologies/ethernet.xml doctor | grep -o 'HWLOC_PLUGINS_BLACKLIST=[a-z_,]*')
    echo "before: $(loads before)"
    export "${remedy?}"
    echo "after: $(loads after)"
    HWLOC_XMLFILE=$here/topologies/ethernet.xml doctor
}

# documented FILE HEADING: the names in the first column of that section's table.
documented() {
    # shellcheck disable=SC2016 # the backquotes are Markdown's
    sed -n "/^## $2\$/,/^## /s/^| \`\\([a-z_-]*\\)\`.*/\\1/p" "$source_root/docs/$1" | sort
}

# registered osc|pml|mpool param|pvar: that component's, as Open MPI lists them.
registered() {
    "$nbx_env" "$OMPI_INFO" --parsable --level 9 --param "$1" nbx | sed -n "s/^mca:$1:nbx:$2:\\([a-z_]*\\):.*/\\1/p" | sort -u
}

# codes_in FILE PATTERN: the quoted codes that follow PATTERN.
codes_in() { tr -s ' \n' ' ' <"$source_root/$1" | grep -oE "$2 ?\"[a-z_-]+\"" | cut -d'"' -f2 | grep -vx unknown | sort -u; }

# same FILE FILE: and neither is empty.
same() {
    cat "$1" >"$scratch/one" && [[ -s $scratch/one ]] && diff "$scratch/one" "$2"
}

# ends_well TITLE CMD...: the probe must get its windows, or else one message and an error.
ends_well() {
    local log=$scratch/log
    "${@:2}" >"$log" 2>&1 </dev/null && grep -qx "done" "$log" && ! grep -qE "$misleading" "$log" &&
        [[ $(grep -cE "$heading" "$log") == $(grep -cxm1 refused "$log") ]] && return
    echo "bad ending for $1"
    cat "$log"
}

# ends_in_flight TITLE CMD...: the probe's windows have fatal errors, so it must end with the reason.
ends_in_flight() {
    local log=$scratch/log status=0
    "${@:2}" >"$log" 2>&1 </dev/null || status=$?
    ((status != 0 && status != 124)) && grep -qF '[ucx-failed]' "$log" && ! grep -qE "$misleading" "$log" && return
    echo "bad ending for $1"
    cat "$log"
}

data_calls='ucp_.*_nbx|ucp_ep_rkey_unpack'

# every_fault STEP...: fails each of nbx's calls in turn.
every_fault() {
    local call count number ending runs=0
    watched 2 1@CENSUS=1 ./probe "$@" 2>&1 | sed -n 's/^probe: calls //p' >"$scratch/calls"
    while read -r call count; do
        if [[ $call =~ $data_calls ]]; then ending=ends_in_flight; else ending=ends_well; fi
        for number in $(seq "$count"); do
            "$ending" "$call:$number" fault "$call:$number" "$@"
            ((++runs))
        done
    done <"$scratch/calls"
    echo "tried $runs faults"
}

# every_pml_fault: fails each of the calls that pml/nbx makes. The job must work, or end with one message.
every_pml_fault() {
    local call count number runs=0 log=$scratch/log
    with_pml_nbx watched 2 1@CENSUS=1 ./probe ring 2>&1 | sed -n 's/^probe: calls //p' >"$scratch/calls"
    while read -r call count; do
        for number in $(seq "$count"); do
            with_pml_nbx watched 2 "1@FAIL=$call:$number" ./probe ring >"$log" 2>&1 </dev/null
            if (($? == 124)) || grep -aqE "$misleading" "$log" || [[ $(grep -acE '^(done$|pml/nbx cannot)' "$log") != 1 ]]; then
                echo "bad ending for $call:$number" && cat "$log"
            fi
            ((++runs))
        done
    done <"$scratch/calls"
    echo "tried $runs faults"
}

# every_data_fault [SETTING...]: fails each call to UCX that moves data, at the origin and at the target. Every
# rank must come out, with an error or with the right data.
every_data_fault() {
    local rank call count number runs=0 log=$scratch/log
    for rank in 0 2; do
        data_fault "$rank@CENSUS=1" "$@" 2>&1 | sed -nE "s/^probe: calls ($data_calls)/\1/p" >"$scratch/calls"
        while read -r call count; do
            for number in $(seq "$((count < 12 ? count : 12))"); do
                if ! data_fault "$rank@FAIL=$call:$number" "$@" >"$log" 2>&1 </dev/null || grep -aqE "$misleading" "$log"; then
                    echo "bad ending for $call:$number on rank $rank" && cat "$log"
                fi
                ((++runs))
            done
        done <"$scratch/calls"
    done
    echo "tried $runs faults"
}

# every_file_limit LOWEST HIGHEST: on one rank, over TCP, which takes the most descriptors.
every_file_limit() {
    local most served=0 refused=0
    for most in $(seq "$1" "$2"); do
        ends_well "ulimit -n $most" only_nbx launch 2 UCX_TLS=tcp,self OMPI_MCA_osc_nbx_shortcuts=0 "1@MOST_FILES=$most" \
            ./probe limit-files return-errors create
        if grep -q descriptor-limit "$scratch/log"; then ((++refused)); else ((++served)); fi
    done
    echo "$served served, $refused refused"
}

# repeat N CMD...: counts the runs that nbx serves without another word.
repeat() {
    local clean=0 log=$scratch/log
    for _ in $(seq "$1"); do
        if "${@:2}" >"$log" 2>&1 && grep -q 'rank 0: windows=1' "$log" && [[ $(grep -v '^osc/nbx rank ' "$log") == "done" ]]; then
            ((++clean))
        else
            cat "$log"
        fi
    done
    echo "$clean clean runs"
}

runs_without_nbx() { OMPI_MCA_osc=^nbx,ucx scratch=$work launch 2 "$@" </dev/null; }

has_component() { "$OMPI_INFO" --parsable | grep "^mca:$1:$2:"; }
has_coll_sm() { has_component coll sm; }
has_small_shared_pages() { ! grep -qsE '\[(always|within_size|force)\]' /sys/kernel/mm/transparent_hugepage/shmem_enabled; }
has_hosts() { [[ $(id -u) == 0 ]] && "$source_root/contrib/rigs/hosts" 1 true; }
has_assertions() { [[ $(nm -D ../../ompi/mca/osc/nbx/.libs/mca_osc_nbx.so) == *__assert_fail* ]]; }
has_no_assertions() { ! has_assertions; }
has_mounts() { unshare -m true; }
has_shmem() { [[ -x with_shmem ]]; }
# OpenCoarrays 2.10 corrupts its heap in programs that GCC 16 has compiled.
has_coarrays() { [[ -x coarrays ]] && { (($(gfortran -dumpversion | cut -d. -f1) < 16)) || runs_without_nbx ./coarrays; }; }
has_openmpi4() { [[ $OMPI_VERSION == 4.* ]]; }
has_openmpi5() { [[ $OMPI_VERSION == 5.* ]]; }
has_sessions() { ! has_openmpi4; }
has_noisy_osc_ucx() { ! has_openmpi4 && has_stock_ucx && has_no_rdma; }
has_user_namespaces() { unshare -U -r true; }
has_pmi() { has_component pmix flux; }
# In Open MPI 6.0.0rc2, monitoring crashes MPI_Init even without nbx.
has_monitoring() {
    has_component osc monitoring && OMPI_MCA_pml_monitoring_enable=2 runs_without_nbx ./probe
}
has_thread_sanitizer() { [[ -e $(gcc -print-file-name=libtsan.so) ]]; }
has_stock_ucx() { OMPI_MCA_osc=^none has_component osc ucx; }
has_pml_ucx() { has_component pml ucx; }
has_hiding_file() { [[ -n $HIDING_FILE ]]; }
has_no_rdma() { ! compgen -G '/sys/class/infiniband/*'; }
has_gpu_plugins() { compgen -G "$(pkg-config --variable=libdir hwloc)/hwloc/hwloc_opencl.so"; }
has_conda() { from_conda_forge "$conda" openmpi=5.0.11 ucx; }
has_old_ucx() { from_conda_forge "$old_ucx" ucx=1.12.1; }

# from_conda_forge PREFIX PACKAGE...: installs them, unless that has been done.
from_conda_forge() (
    flock 9
    [[ -x $1/bin/ucx_info ]] || micromamba create -y -p "$1" --override-channels -c conda-forge "${@:2}"
) 9>"$work/conda.lock"
