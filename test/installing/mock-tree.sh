# shellcheck shell=bash disable=SC2154 # the variables come from contrib/lib
# The part of contrib/check-in-tree that tries contrib/install-into-tree. A real autogen.pl takes minutes.

install_into_tree() { "$root/contrib/install-into-tree" "$@" .; }

# in_mock_tree MAJOR MINOR FUNCTION: its autogen.pl counts its runs, and lists the directories that it finds.
in_mock_tree() {
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    mkdir -p "$scratch"/tree/{ompi/{mca/{osc/sm,pml},tools},opal/mca/{common,mpool}}
    cd "$scratch/tree" || return
    printf 'major=%s\nminor=%s\n' "$1" "$2" >VERSION
    touch ompi/mca/osc/sm/{Makefile.am,osc_sm.c} ../runs
    cat >autogen.pl <<'END'
#!/bin/sh
echo run >>../runs
find . -name Makefile.am -execdir touch Makefile.in \; -print >configure
END
    chmod +x autogen.pl
    ./autogen.pl && : >../runs
    "$3"
}

autogen_runs() { wc -l <../runs; }

# Names, sizes and dates, apart from what autogen.pl writes.
tree_files() { find . -type f ! -name configure ! -name Makefile.in -printf '%p %s %T@\n' | sort; }

copies_every_listed_source() {
    local directory file
    install_into_tree
    for directory in opal/mca/{common,mpool}/nbx ompi/mca/{osc,pml}/nbx ompi/tools/nbx-{bench,doctor}; do
        cmp {"$root",.}/"$directory/Makefile.am"
        grep -shv '^#' "$root/$directory"/Makefile.{am,sources} |
            grep -oE '[a-z0-9_/-]+\.([ch]|[ch]pp|1)\b' >../listed || true
        [[ -s ../listed ]]
        while read -r file; do
            [[ $file == link_as_cxx.cpp ]] || cmp {"$root",.}/"$directory/$file"
        done <../listed
    done
}

second_run_changes_nothing() {
    install_into_tree
    tree_files >../before
    install_into_tree
    tree_files | diff ../before -
    (($(autogen_runs) == 1))
}

updates_an_older_nbx() {
    local osc=ompi/mca/osc/nbx
    install_into_tree
    touch $osc/{glue/retired.c,retired.hpp,base/status.lo}
    echo old | tee $osc/base/status.cpp >$osc/configure.m4
    touch -d '1 minute ago' configure
    install_into_tree
    [[ ! -e $osc/glue/retired.c && ! -e $osc/retired.hpp && -e $osc/base/status.lo ]]
    cmp {"$root",.}/$osc/base/status.cpp
    (($(autogen_runs) == 2))
}

removal_restores_the_tree() {
    tree_files >../before
    install_into_tree
    install_into_tree --remove
    install_into_tree --remove
    tree_files | diff ../before -
    [[ $(<configure) != *nbx* && -z $(find . -name 'nbx*') ]]
}

refuses_open_mpi_7() {
    tree_files >../before
    refuses 'Open MPI 7.0 is not supported' install_into_tree
    tree_files | diff ../before -
}

part_script() {
    step "install-into-tree copies every listed source" in_mock_tree 4 1 copies_every_listed_source
    step "a second run changes nothing" in_mock_tree 5 0 second_run_changes_nothing
    step "it updates an older nbx, and deletes its stale sources" in_mock_tree 5 0 updates_an_older_nbx
    step "--remove restores the tree" in_mock_tree 5 0 removal_restores_the_tree
    step "it refuses Open MPI 7 by name" in_mock_tree 7 0 refuses_open_mpi_7
    step "it refuses another directory" refuses 'not an Open MPI source tree' "$root/contrib/install-into-tree" "$root"
    try_check_layers
}
