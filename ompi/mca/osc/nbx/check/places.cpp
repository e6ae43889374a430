// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/check/places.hpp"

#include "ompi/mca/osc/nbx/check/python.hpp"

#include <algorithm>

#include <unwind.h>

namespace nbx::osc::check {
namespace {

constexpr std::size_t max_stacks = 1024;
constexpr std::size_t max_walks = 16;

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
    Frame frame;
    if (const std::string module = module_of(address); !is_runtime_module(module)) {
        const Symbol symbol = symbols_.look_up(address);
        frame = {is_runtime_function(symbol) ? Owner::runtime : Owner::user, intern(symbol.name())};
        frame.owner = module.starts_with("MPI.") ? Owner::mpi4py : frame.owner;
    }
    return frames_[address] = frame;
}

Places::Walk Places::unwind()
{
    std::pair<Places &, Walk> state{*this, {}};
    const auto step = [](_Unwind_Context *context, void *argument) {
        auto &[places, walk] = *static_cast<decltype(state) *>(argument);
        const std::uintptr_t address = _Unwind_GetIP(context);
        walk.returns.emplace_back(reinterpret_cast<const std::uintptr_t *>(_Unwind_GetCFA(context)) - 1,
                                  address);
        walk.last = places.frame_at(address - 1); // a return address may be on the next line
        return walk.last.owner == Owner::runtime ? _URC_NO_REASON : _URC_END_OF_STACK;
    };
    _Unwind_Backtrace(step, &state);
    return std::move(state.second);
}

// On a processor that keeps its return addresses elsewhere, no walk is ever repeated.
[[gnu::no_sanitize_address]] bool Places::Walk::is_repeated() const noexcept
{
    for (const auto &[slot, address] : returns) {
        if (*slot != address) {
            return false;
        }
    }
    return !returns.empty();
}

// Unwinding takes microseconds, so we first try the earlier walks from this depth of the stack.
Places::Frame Places::caller_from(const void *stack)
{
    if (walks_.size() > max_stacks) {
        walks_.clear();
    }
    std::vector<Walk> &walks = walks_[stack];
    if (const auto same = std::ranges::find_if(walks, &Walk::is_repeated); same != walks.end()) {
        return same->last;
    }
    if (walks.size() == max_walks) {
        walks.erase(walks.begin());
    }
    Walk &walk = walks.emplace_back(unwind());
    std::erase_if(walk.returns,
                  [&](const auto &slot) { return std::less<const void *>{}(slot.first, stack); });
    return walk.last;
}

Place Places::of_this_call()
{
    std::unique_lock lock{mutex_};
    const Frame caller = caller_from(__builtin_frame_address(0));
    if (caller.owner == Owner::mpi4py) {
        lock.unlock();
        std::string line = python_place();
        lock.lock();
        return line.empty() ? caller.place : intern(std::move(line));
    }
    return caller.place != nullptr ? caller.place : intern("an unknown place");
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
