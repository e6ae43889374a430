#pragma once

#include <sched.h>

namespace nbx::test {

// Keeps this thread on one core, another for each rank. On a shared one the origin would always finish alone.
class OwnCore {
public:
    explicit OwnCore(int rank)
    {
        sched_getaffinity(0, sizeof allowed_, &allowed_);
        cpu_set_t one{};
        for (int core = 0, place = rank % CPU_COUNT(&allowed_); place >= 0; ++core) {
            if (CPU_ISSET(core, &allowed_) && place-- == 0) {
                CPU_SET(core, &one);
            }
        }
        sched_setaffinity(0, sizeof one, &one);
    }
    OwnCore(const OwnCore &) = delete;
    OwnCore &operator=(const OwnCore &) = delete;
    ~OwnCore() { sched_setaffinity(0, sizeof allowed_, &allowed_); }

private:
    cpu_set_t allowed_{};
};

} // namespace nbx::test
