// SPDX-License-Identifier: BSD-3-Clause
// The order that messages give. Collectives are made of messages too.
#pragma once

#include "ompi/mca/osc/nbx/check/race/recorder.hpp"

namespace nbx::osc::check {

// hooks.h says when each of these is called. The recorder's lock guards the state.
class Messages {
public:
    explicit Messages(Recorder &recorder) noexcept : recorder_{recorder} {}

    void send(const nbx_message_t &message);
    void end_synchronous_send(nbx_process_name_t receiver);
    void cancel_send() { Recording{recorder_}.stop_pairing(); }
    std::uint64_t post(const nbx_message_t &wanted, bool from_any, ompi_communicator_t *comm);
    ompi_communicator_t *communicator_of(std::uint64_t posting);
    void match(std::uint64_t posting, const nbx_message_t *message);
    void probe(const nbx_message_t &message, bool takes_message);

private:
    struct Posting {
        nbx_message_t wanted;
        bool from_any;
        ompi_communicator_t *comm;
    };

    void record_arrival(Recording &recording, EventKind kind, const nbx_message_t &message,
                        std::uint64_t posting) const;

    Recorder &recorder_;
    std::map<std::uint64_t, Posting> postings_;
};

} // namespace nbx::osc::check
