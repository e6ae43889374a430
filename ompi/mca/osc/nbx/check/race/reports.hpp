// SPDX-License-Identifier: BSD-3-Clause
// The text of the checker's reports, and reporting each pair of places once.
#pragma once

#include "ompi/mca/osc/nbx/check/race/record.hpp"

#include <functional>
#include <set>

namespace nbx::osc::check {

// A BufferRace with its numbers looked up.
struct NamedBufferRace : BufferRace {
    Rank rank;
    const std::string &window_name;
    const std::string &place_name;
    const std::string &other_place_name;
};

class Reports {
public:
    using Print = std::function<void(const std::string &)>;

    explicit Reports(Print print) : print_{std::move(print)} {}

    void add(const Record &earlier, const Record &later, const Race &race);
    void add(const NamedBufferRace &race);

    // Reports are held until this call, since the events of a missing rank could order any two accesses.
    void publish();
    bool has_published_any() const noexcept { return is_publishing_ && !places_.empty(); }
    void print_count(bool has_seen_access, std::uint64_t forgotten) const;
    void print(const std::string &words) const { print_("osc/nbx: " + words); }

private:
    bool is_new(const std::string *one, const std::string *other);
    void report(const std::string &headline, const std::string &first, const std::string &second,
                std::string_view advice);

    Print print_;
    std::set<std::pair<const std::string *, const std::string *>> places_;
    std::uint64_t occurrences_ = 0;
    bool is_publishing_ = false;
    std::vector<std::string> held_;
};

} // namespace nbx::osc::check
