// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/pml/nbx/engine.hpp"

namespace nbx::pml {

// Lets the program's threads make progress on an engine, and completes the requests that have finished.
class Driver {
public:
    Driver(Engine &engine, int progress_iterations) noexcept
        : engine_{engine}, polls_between_rounds_{progress_iterations}
    {
    }

    Ownership &ownership() const noexcept { return engine_.worker().ownership(); }

    // Needs the ownership, which others may take meanwhile.
    template <typename Done>
    void wait(Done done)
    {
        Pace pace;
        for (bool is_done = done(); !is_done;) {
            pace.idle_polls = engine_.worker().poll() == 0 ? pace.idle_polls + 1 : 0;
            is_done = done();
            if (!is_done && !keeps_polling(pace)) {
                let_others_run(pace);
            }
        }
    }

    // For the requests that a call has finished along with its own operation. Others may take the ownership
    // meanwhile.
    void complete_requests() noexcept
    {
        if (engine_.finished().has_requests()) [[unlikely]] {
            let_go();
            ownership().lock();
        }
    }

    // Without the ownership.
    unsigned poll() noexcept;

private:
    struct Pace {
        unsigned idle_polls = 0;
        int polls = 0;
        bool is_alone = false; // no thread wants the ownership, and no rank the core
    };

    // The shorter an idle round is, the sooner it notices a message.
    bool keeps_polling(Pace &pace) const noexcept
    {
        return ++pace.polls < polls_between_rounds_ && pace.is_alone && pace.idle_polls != 0;
    }
    void let_others_run(Pace &pace) noexcept;
    unsigned let_go() noexcept;

    Engine &engine_;
    int polls_between_rounds_;
};

} // namespace nbx::pml
