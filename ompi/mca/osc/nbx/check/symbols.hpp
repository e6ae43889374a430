// SPDX-License-Identifier: BSD-3-Clause
// What an address of code stands for. elfutils' libdw gives file and line. It is loaded only here, and only
// if it is installed.
#pragma once

#include "opal/mca/common/nbx/util/handle.hpp"

#include <cstdint>
#include <string>

namespace nbx::osc::check {

struct Symbol {
    std::string module;   // without its directory
    std::string function; // empty if unknown, as is the file
    std::string file;
    int line = 0;
    std::uintptr_t offset = 0; // in the module, as addr2line takes it

    // "halo.c:31", or else "exchange (app+0x1234)"
    std::string name() const;
};

class Symbols : Immovable {
public:
    Symbols();
    ~Symbols();

    Symbol look_up(std::uintptr_t address);

private:
    class Libdw;
    std::unique_ptr<Libdw> libdw_;
};

// The module alone, which is cheap to find.
std::string module_of(std::uintptr_t address);

} // namespace nbx::osc::check
