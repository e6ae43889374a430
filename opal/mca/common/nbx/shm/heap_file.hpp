// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/report/reason.hpp"
#include "opal/mca/common/nbx/shm/free_ranges.hpp"
#include "opal/mca/common/nbx/util/descriptor.hpp"

#include <memory>
#include <mutex>

namespace nbx {

// An anonymous, sparse file, from which shared heaps take their chunks. Any thread may use it.
class HeapFile {
public:
    static Result<std::shared_ptr<HeapFile>> create();
    // The file that local peers know this process by. It lasts while anything holds it.
    static Result<std::shared_ptr<HeapFile>> of_process();

    const Descriptor &descriptor() const noexcept { return file_; }

    // A range that reads as zero. It must do so again when it is given back.
    Result<Extent> take(std::uint64_t size);
    void give(const Extent &extent);
    bool punch_hole(const Extent &pages) const noexcept;

    // Calls `visit` with the offset in `range`, and the size, of each run of pages that have been touched.
    template <typename Visit>
    void each_touched_run(const Extent &range, Visit visit) const
    {
        for (Extent run = first_data_in(range); run.size != 0;
             run = first_data_in({run.end(), range.end() - run.end()})) {
            visit(run.start - range.start, run.size);
        }
    }

private:
    Extent first_data_in(const Extent &range) const noexcept;
    std::optional<Reason> extend_to(std::uint64_t size);

    std::mutex mutex_;
    Descriptor file_;
    std::uint64_t size_ = 0;
    FreeRanges free_; // of the file, and beyond its end
};

} // namespace nbx
