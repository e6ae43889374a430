// SPDX-License-Identifier: BSD-3-Clause
// A window's info keys.
#pragma once

#include "ompi/mca/osc/nbx/base/types.h"

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace nbx::osc {

enum class Hint : std::uint8_t {
    no_locks,
    accumulate_ordering,
    accumulate_ops,
    same_size,
    same_disp_unit,
    acc_single_intrinsic,
    minimum_alignment,
    noncontiguous,
};

class Hints {
public:
    Hints(int flavor, const nbx_parameters_t &defaults);

    // The keys that mean something for this flavour of window, and null after the last.
    const char *key(std::size_t index) const noexcept;

    // Takes a valid value, and ignores any other. After seal(), also one that shaped the window.
    void offer(std::string_view key, std::string_view value);
    void seal() noexcept { sealed_ = true; }
    // Null for an unknown key.
    const char *value(std::string_view key) const noexcept;

    bool is_set(Hint hint) const noexcept { return values_[static_cast<std::size_t>(hint)].front() == 't'; }
    std::size_t alignment() const noexcept;

private:
    std::size_t index_of(std::string_view key) const noexcept;

    std::array<std::string, 8> values_;
    std::size_t count_;
    bool sealed_ = false;
};

} // namespace nbx::osc
