// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/util/bytes.hpp"

#include <map>

namespace nbx {

// Delivers one sender's messages in the order of their sequence numbers, each once.
class Sequencer {
public:
    template <typename Deliver>
    void accept(std::uint64_t sequence, Bytes message, Deliver deliver)
    {
        if (sequence > next_) {
            early_.try_emplace(sequence, message.begin(), message.end());
        }
        if (sequence != next_) {
            return;
        }
        ++next_;
        deliver(message);
        while (!early_.empty() && early_.begin()->first == next_) {
            ++next_;
            deliver(Bytes{early_.extract(early_.begin()).mapped()});
        }
    }

    // The sequence number nearest to the next one that has these low bits.
    std::uint64_t widen(std::uint32_t low_bits) const noexcept
    {
        return next_ + static_cast<std::int32_t>(low_bits - static_cast<std::uint32_t>(next_));
    }

    // Whether that message is next and none is held back. The caller may then deliver it itself, and skip().
    bool is_only_next(std::uint64_t sequence) const noexcept { return sequence == next_ && early_.empty(); }
    void skip() noexcept { ++next_; }

private:
    std::uint64_t next_ = 0;
    std::map<std::uint64_t, Blob> early_;
};

} // namespace nbx
