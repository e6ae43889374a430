// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/tools/nbx-bench/rank/kernel.hpp"

#include <cstdlib>
#include <map>
#include <memory>
#include <tuple>

namespace nbx::bench {

// Times kernels, and keeps from one sample to the next their windows and how many steps fill a batch.
class Sampler : Immovable {
public:
    explicit Sampler(const Team &team);

    // Collective. Times one batch, checks what it did, and returns the answer.
    std::string sample(std::string_view group, std::string_view name, int bytes, int partner);

private:
    const Window *window_of(Flavour flavour);
    std::string time_and_check(const Kernel &kernel, const Bench &bench);

    using Buffer = Handle<long *, std::free>;

    const Team &team_;
    Buffer ones_{allocate_words(max_words)};
    Buffer fetched_{allocate_words(max_words)};
    std::map<Flavour, Window> windows_;
    std::map<std::tuple<const Kernel *, const Window *, int, int>, long> steps_;
};

} // namespace nbx::bench
