// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/window/hints.hpp"

#include "ompi/mca/osc/nbx/base/status.hpp"

#include <algorithm>
#include <bit>
#include <cctype>
#include <charconv>
#include <cstddef>

namespace nbx::osc {
namespace {

// Each of these turns a value as typed into its clean form, or into nothing.

std::string truth(const std::string &typed)
{
    if (typed == "true" || typed == "yes" || typed == "1") {
        return "true";
    }
    return typed == "false" || typed == "no" || typed == "0" ? "false" : "";
}

std::string ordering(const std::string &typed)
{
    if (typed == "none") {
        return typed;
    }
    std::string rest = "," + typed + ",";
    std::string clean;
    for (const std::string order : {"rar", "raw", "war", "waw"}) {
        if (const std::size_t at = rest.find("," + order + ","); at != std::string::npos) {
            rest.erase(at + 1, order.size());
            clean += (clean.empty() ? "" : ",") + order;
        }
    }
    return rest.find_first_not_of(',') == std::string::npos ? clean : "";
}

std::string operations(const std::string &typed)
{
    return typed == "same_op" || typed == "same_op_no_op" ? typed : "";
}

std::size_t number_in(const std::string &typed) noexcept
{
    std::size_t number = 0;
    const char *end = typed.data() + typed.size();
    return std::from_chars(typed.data(), end, number).ptr == end ? number : 0;
}

std::string power_of_two(const std::string &typed)
{
    const std::size_t number = number_in(typed);
    return std::has_single_bit(number) ? std::to_string(std::max(number, alignof(std::max_align_t))) : "";
}

struct Key {
    std::string_view name; // a literal, so it ends with a null
    const char *fallback;
    std::string (*clean)(const std::string &);
    bool shapes_window;
};

// In the order of Hint. The last two are for allocated and for shared windows only.
constexpr std::array keys{
    Key{"no_locks", "false", truth, false},
    Key{"accumulate_ordering", "rar,raw,war,waw", ordering, false},
    Key{"accumulate_ops", "same_op_no_op", operations, false},
    Key{"same_size", "false", truth, false},
    Key{"same_disp_unit", "false", truth, false},
    Key{"acc_single_intrinsic", "false", truth, true},
    Key{"mpi_minimum_memory_alignment", "16", power_of_two, true},
    Key{"alloc_shared_noncontig", "false", truth, false},
};

std::size_t key_count(int flavor) noexcept
{
    if (flavor == MPI_WIN_FLAVOR_SHARED) {
        return keys.size();
    }
    return keys.size() - (flavor == MPI_WIN_FLAVOR_ALLOCATE ? 1 : 2);
}

std::string without_case_or_spaces(std::string_view typed)
{
    std::string plain;
    for (const unsigned char letter : typed) {
        if (std::isspace(letter) == 0) {
            plain += static_cast<char>(std::tolower(letter));
        }
    }
    return plain;
}

} // namespace

Hints::Hints(int flavor, const nbx_parameters_t &defaults) : count_{key_count(flavor)}
{
    std::transform(keys.begin(), keys.end(), values_.begin(), [](const Key &key) { return key.fallback; });
    if (defaults.no_locks) {
        offer("no_locks", "true");
    }
    if (defaults.acc_single_intrinsic) {
        offer("acc_single_intrinsic", "true");
    }
}

const char *Hints::key(std::size_t index) const noexcept
{
    return index < count_ ? keys[index].name.data() : nullptr;
}

std::size_t Hints::index_of(std::string_view key) const noexcept
{
    std::size_t index = 0;
    while (index < count_ && key != keys[index].name) {
        ++index;
    }
    return index;
}

void Hints::offer(std::string_view key, std::string_view value)
{
    const std::size_t index = index_of(key);
    if (index == count_ || value == values_[index] || (sealed_ && keys[index].shapes_window)) {
        return;
    }
    if (std::string clean = keys[index].clean(without_case_or_spaces(value)); !clean.empty()) {
        values_[index] = std::move(clean);
    }
}

const char *Hints::value(std::string_view key) const noexcept
{
    const std::size_t index = index_of(key);
    return index == count_ ? nullptr : values_[index].c_str();
}

std::size_t Hints::alignment() const noexcept
{
    return number_in(values_[static_cast<std::size_t>(Hint::minimum_alignment)]);
}

} // namespace nbx::osc
