# shellcheck shell=bash
# shellcheck disable=SC2016,SC2046,SC2086,SC2154 # lists of words are split on purpose; work comes from lib.sh
# Builds, lists and judges MPICH's conformance tests (test/mpi of Debian 12's mpich source) for Open MPI.

# Enters test/mpi, builds the library that every test uses, and sets $cc.
build_test_library() {
    unpack_source mpich bookworm '*/test/mpi'
    cd test/mpi || return
    printf '#define HAVE_%s 1\n' {STDARG,STDINT,STDLIB,STRING,UNISTD,SYS_TIME,SYS_RESOURCE}_H \
        GETRUSAGE LONG_DOUBLE LONG_LONG MPI_WIN_CREATE | tee dtpools/dtpoolsconf.h >include/mpitestconf.h
    echo '#define THREAD_PACKAGE_NAME THREAD_PACKAGE_NONE' >>include/mpitestconf.h
    # Leaves out the checks of behaviour that only MPICH promises.
    echo '#define USE_STRICT_MPI 1' >>include/mpitestconf.h
    cc="mpicc -g -w -I$PWD/include -I$PWD/dtpools/include"
    sed -Ei 's/MPI_Type_(hvector|hindexed|struct)\(/MPI_Type_create_\1(/' dtpools/src/dtpools_custom.c # removed in MPI-3
    $cc -c util/{mtest,mtest_common,mtest_single,dtypes}.c dtpools/src/*.c
    ar rcs libmtest.a ./*.o
    mkdir "$work/bin"
}

# build_directory DIR [LINE...]: adds DIR's test list and the further lines to $work/list, and builds their
# programs into $work/bin. It builds all that it can, and fails if that is not all.
build_directory() {
    local programs
    programs=$({ sed -E '/^(#|$)/d' "$1/testlist.in" && printf '%s\n' "${@:2}"; } | grep . | tee -a "$work/list" |
        awk -v bin="$work/bin/" '!/^@/ { print bin $1 }' | sort -u)
    {
        grep -E '^\w+_(SOURCES|CPPFLAGS) *=' "$1/Makefile.am"
        printf '%s:\n\t%s\n' "$work/bin/%" \
            "$cc"' $($*_CPPFLAGS) $(or $(filter %.c,$($*_SOURCES)),$*.c) ../libmtest.a -lm -o $@'
    } >"$1/build.mk"
    make -C "$1" -k -f build.mk -j"$jobs" $programs
}

ok() { (($1 == 0)) && grep -q '^ No Errors' "$2"; }

# for_each_test FUNCTION: calls FUNCTION NAME PROGRAM RANKS [ARGUMENT...] for each line of the list.
# A program listed several times is named program:variant.
for_each_test() {
    local lines line program ranks options option args name variant
    mapfile -t lines <list
    for line in "${lines[@]}"; do
        read -r program ranks options <<<"$line"
        args=() name=${program#@*@}
        for option in $options; do [[ $option != arg=* ]] || args+=("${option#arg=}"); done
        if (($(grep -c "^$program " list) > 1)); then
            variant=${args[*]#-}
            name+=:${variant:-np$ranks}
        fi
        "$1" "${name// /,}" "$program" "$ranks" "${args[@]}"
    done
}
