// SPDX-License-Identifier: BSD-3-Clause
// Finds the races in the events of all ranks. It runs on the collector's thread, and knows nothing of MPI's
// windows and epochs: the ranks have turned those into accesses, completions and edges of order.
#pragma once

#include "ompi/mca/osc/nbx/check/race/landings.hpp"
#include "ompi/mca/osc/nbx/check/race/reports.hpp"

#include <set>
#include <unordered_set>

namespace nbx::osc::check {

class Detector {
public:
    static constexpr std::size_t default_history_bytes = 128 << 20;
    enum class Outcome : std::uint8_t { taken, lacks_signal, malformed };

    Detector(std::size_t ranks, Reports::Print print, std::size_t history_bytes = default_history_bytes);

    // With `is_awaited`, the rank does nothing more until it has our answer.
    Outcome take(Rank rank, Bytes events, bool is_awaited);
    bool has_reported() const noexcept { return reports_.has_published_any(); }
    // Prints the count. Returns whether all ranks were checked, and had no race.
    bool finish() const;

    const History &history() const noexcept { return history_; }

private:
    struct Process {
        bool has_joined = false;
        std::vector<const std::string *> places;
        std::unordered_map<Key, std::shared_ptr<const std::string>> windows;
        std::unordered_map<std::uint64_t, std::shared_ptr<Time>> incomplete; // by id
        std::map<std::pair<Key, Address>, Address> attached;                 // the ends, by window and start
        std::set<std::pair<Key, Rank>> sharers;                              // of its memory, by window
        Landings landings;
        Clock landed;             // what it knew at our last answer, and so was in its memory by then
        Time first_unscanned = 0; // its first step since its last scan, if any
        bool is_loadable = false;
        bool is_polling = false;
    };

    void join(Rank rank);
    bool take_declaration(Process &process, const Event &event, Unpacker &unpack);
    bool take_one(Rank rank, const Event &event, Unpacker &unpack);
    bool take_access(Rank rank, Unpacker &unpack);
    bool is_attached(const Record &access) const;
    bool take_scan(Rank rank, Unpacker &unpack);
    bool take_buffer_race(Rank rank, Unpacker &unpack);
    void complete(Rank rank, std::uint64_t id);
    void publish_write(const Record &write);
    void acquire_fetched(Rank rank, Rank target, const Block &block);
    void see_stores(Rank rank, Rank writer);
    void see_polled(Rank rank);
    void end_polling(Rank rank);
    void note_unscanned(Rank rank);
    void check_and_keep(const RecordPtr &record);

    std::vector<Process> processes_;
    std::size_t joined_ = 0;
    Order order_;
    History history_;
    Reports reports_;
    std::unordered_set<std::string> place_names_;
    std::size_t steps_until_sweep_ = 0;
    bool has_seen_access_ = false;
    bool finds_stores_ = true;
    bool lacks_signal_ = false;
};

} // namespace nbx::osc::check
