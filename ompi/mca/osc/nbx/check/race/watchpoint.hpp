// SPDX-License-Identifier: BSD-3-Clause
// A hardware watchpoint of the calling thread. The kernel logs the instructions that touch its bytes, so
// there is no signal to handle.
#pragma once

#include "ompi/mca/osc/nbx/check/race/blocks.hpp"
#include "opal/mca/common/nbx/util/descriptor.hpp"
#include "opal/mca/common/nbx/util/handle.hpp"

namespace nbx::osc::check {

class Watchpoint : Immovable {
public:
    // The longest aligned word that starts the block, or ends it.
    static Block first_word(const Block &block) noexcept;
    static Block last_word(const Block &block) noexcept;

    // Null if the system has none to spare, or allows none.
    static std::unique_ptr<Watchpoint> set(const Block &word);
    Watchpoint(const Block &word, Descriptor event, void *log) noexcept
        : word_{word}, event_{std::move(event)}, log_{log}
    {
    }
    ~Watchpoint();

    const Block &word() const noexcept { return word_; }
    // An address in each instruction that has touched the word, for the first few hundred times.
    std::vector<std::uintptr_t> hits() const;

private:
    Block word_;
    Descriptor event_;
    void *log_;
};

} // namespace nbx::osc::check
