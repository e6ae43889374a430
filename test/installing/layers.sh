# shellcheck shell=bash disable=SC2154 # the variables come from contrib/lib
# The steps of contrib/check-in-tree that try contrib/check-layers on a mock tree.

# layers_of [FILE HEADER]...: checks a tree in which each FILE includes its HEADER.
layers_of() (
    tree=$(mktemp -d)
    trap 'rm -rf "$tree"' EXIT
    mkdir -p "$tree"/{opal/mca/{common,mpool},ompi/mca/{osc,pml}}/nbx
    touch "$tree"/ompi/mca/osc/nbx/{Makefile.am,Makefile.sources,configure.m4}
    while (($# > 0)); do
        echo "#include \"$2\"" | install -D /dev/stdin "$tree/$1"
        shift 2
    done
    "$root/contrib/check-layers" "$tree"
)

try_check_layers() {
    local common=opal/mca/common/nbx osc=ompi/mca/osc/nbx pml=ompi/mca/pml/nbx
    step "check-layers accepts what the rules allow" prints_only '' layers_of \
        $osc/lock/a.cpp $osc/lock/a.hpp $osc/lock/b.cpp $osc/base/a.hpp $osc/base/a.cpp $osc/glue/services.h \
        $pml/base/a.cpp $common/runtime/a.hpp $common/util/a.cpp $common/glue/services.h $osc/glue/a.c ompi/win/win.h
    step "it refuses a later folder" refuses "^$osc/wire/a.cpp includes $osc/lock/a.hpp, but .*: base datatype wire$" \
        layers_of $osc/wire/a.cpp $osc/lock/a.hpp
    step "it refuses the glue's other headers" refuses 'api/ may include only' layers_of $pml/api/a.cpp $pml/glue/core.h
    step "it refuses pml in osc" refuses 'only itself and common' layers_of $osc/glue/a.c $pml/glue/services.h
    step "it refuses osc in common" refuses 'only itself and common' layers_of $common/glue/a.c $osc/base/a.hpp
    step "it refuses a relative path" refuses 'root of the tree' layers_of $osc/base/a.cpp ../sync/a.hpp
    step "it refuses a file in the top folder" refuses "^$pml/a.cpp: every file belongs" layers_of $pml/a.cpp vector
    step "it refuses an unknown folder" refuses "^$common/misc/a.cpp: every file" layers_of $common/misc/a.cpp vector
}
