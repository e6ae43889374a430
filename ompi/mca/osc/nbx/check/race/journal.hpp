// SPDX-License-Identifier: BSD-3-Clause
// A rank's events on their way to the detector.
#pragma once

#include "ompi/mca/osc/nbx/check/link.hpp"
#include "ompi/mca/osc/nbx/check/places.hpp"
#include "ompi/mca/osc/nbx/check/race/events.hpp"

namespace nbx::osc::check {

class Journal {
public:
    // Without a link, events go nowhere.
    explicit Journal(std::optional<Link> link) noexcept : link_{std::move(link)} {}

    template <typename... Extras>
    void add(const Event &event, const Extras &...extras)
    {
        if (unsent_count_ == max_unsent) {
            send();
        }
        ++unsent_count_;
        unsent_(event);
        (unsent_(extras), ...);
    }
    void release(Key object) { add({.kind = EventKind::release, .key = object}); }
    void acquire(Key object) { add({.kind = EventKind::acquire, .key = object}); }
    std::uint32_t number_of(Place place);

    // Makes sure that the detector takes these events before any that a rank records later.
    void settle();
    // Waits until it has taken them. False if the last asked for a signal that is not there yet.
    bool ask();

    // Sends the last events, and then the rank's profile if there is one.
    void close(Bytes profile);

private:
    static constexpr std::size_t max_unsent = 512;

    void send();
    Blob take_unsent() noexcept;
    void heed(std::optional<Answer> answer);

    std::optional<Link> link_;
    Packer unsent_;
    std::size_t unsent_count_ = 0;
    std::unordered_map<Place, std::uint32_t> numbers_;
};

} // namespace nbx::osc::check
