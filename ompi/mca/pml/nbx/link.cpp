// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/pml/nbx/link.hpp"

namespace nbx::pml {

void Link::see_off(bool may_hold)
{
    if (!may_hold) {
        outbox_.flush();
    }
    if (has_unsent()) {
        watch();
        depot_.worker.ask_for_visits();
    }
}

void Link::watch()
{
    if (!is_busy_) {
        depot_.busy.push_back(this);
        is_busy_ = true;
    }
}

unsigned Link::progress(bool is_helper)
{
    outbox_.flush();
    unsigned events = 0;
    for (; !leaving_.empty() && outbox_.is_clear(); ++events) {
        depot_.finished.add(*leaving_.pop());
    }
    return events + (is_helper ? 0 : stream());
}

bool Link::retire_if_idle() noexcept
{
    is_busy_ = has_unsent() || !leaving_.empty() || !streaming_.empty();
    return !is_busy_;
}

} // namespace nbx::pml
