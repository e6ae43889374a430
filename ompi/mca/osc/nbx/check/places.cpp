// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/check/places.hpp"

#include "ompi/mca/osc/nbx/check/python.hpp"

#include <algorithm>

#include <unwind.h>

namespace nbx::osc::check {
namespace {

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> prefixes) noexcept
{
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

bool is_runtime_module(std::string_view module) noexcept
{
    return starts_with_any(module, {"mca_", "libmca_", "libmpi.", "libmpi_", "libopen-", "libopen_mpi",
                                    "libcaf_", "libarmci", "libga."});
}

// These are often linked statically.
bool is_runtime_function(const Symbol &symbol) noexcept
{
    return symbol.file.ends_with("mpi_caf.c") ||
           starts_with_any(symbol.function,
                           {"_gfortran_caf_", "ARMCI", "PARMCI", "armci_", "gmr_", "pnga_", "wnga_", "ngai_",
                            "gai_", "comex_", "NGA_", "GA_", "nga_", "ga_"});
}

} // namespace

Places::Frame Places::frame_at(std::uintptr_t address)
{
    if (const auto known = frames_.find(address); known != frames_.end()) {
        return known->second;
    }
    Frame frame{Owner::runtime, nullptr};
    if (const std::string module = module_of(address); !is_runtime_module(module)) {
        const Symbol symbol = symbols_.look_up(address);
        frame = {is_runtime_function(symbol) ? Owner::runtime : Owner::user, intern(symbol.name())};
        frame.owner = module.starts_with("MPI.") ? Owner::mpi4py : frame.owner;
    }
    return frames_[address] = frame;
}

Place Places::of_this_call()
{
    struct Walk {
        Places &places;
        Frame last;
    } walk{*this, {Owner::runtime, nullptr}};
    const auto step = [](_Unwind_Context *context, void *state) {
        auto &[places, last] = *static_cast<Walk *>(state);
        last = places.frame_at(_Unwind_GetIP(context) - 1); // a return address may be on the next line
        return last.owner == Owner::runtime ? _URC_NO_REASON : _URC_END_OF_STACK;
    };
    std::unique_lock lock{mutex_};
    _Unwind_Backtrace(step, &walk);
    if (walk.last.owner == Owner::mpi4py) {
        lock.unlock();
        std::string line = python_place();
        lock.lock();
        return line.empty() ? walk.last.place : intern(std::move(line));
    }
    return walk.last.place != nullptr ? walk.last.place : intern("an unknown place");
}

Place Places::of_instruction(std::uintptr_t address)
{
    if (starts_with_any(module_of(address), {"libc.", "libc-", "ld-", "libuc"})) {
        return nullptr;
    }
    const std::lock_guard lock{mutex_};
    return frame_at(address).place;
}

} // namespace nbx::osc::check
