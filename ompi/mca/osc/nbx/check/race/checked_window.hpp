// SPDX-License-Identifier: BSD-3-Clause
// Turns one rank's calls on a window into events.
#pragma once

#include "ompi/mca/osc/nbx/check/race/recorder.hpp"
#include "ompi/mca/osc/nbx/proto/flush.hpp"

#include <set>

namespace nbx::osc {
class Window;
}

namespace nbx::osc::check {

// The recorder's lock guards the state.
class CheckedWindow : Immovable {
public:
    CheckedWindow(Recorder &recorder, Window &window);

    int access(const nbx_access_call_t &call, nbx_operation_t &operation);
    int synchronise(const nbx_sync_call_t &call);
    void attach(const void *base, std::size_t size);
    void detach(const void *base);
    void share_memory_of(int rank);
    // Whether a local flush can do without us, until the next access.
    bool is_locally_complete() const noexcept { return !spans_jobs_ && !recorder_.has_pending(); }

    static void complete_request(Recorder &recorder, const nbx_operation_t &operation);

private:
    struct HeldLock {
        Lock lock;
        bool is_taken; // not so with MPI_MODE_NOCHECK
    };

    struct Completed {
        int error;
        bool is_news; // to the detector
    };

    // checked_window.cpp
    Rank job_rank(int rank) const noexcept;
    void add_shared_memory(Recording &recording, int rank);
    void tell_name(Recording &recording);
    bool has_epoch_to(int rank) const noexcept;
    Blocks blocks_at_target(const nbx_access_t &access, bool &is_exact) const;
    void announce(Recording &recording, const nbx_access_t &access, Pending &operation, bool is_exact,
                  Blocks blocks);
    template <typename Call>
    int across_jobs(Call call);

    // checked_epochs.cpp
    std::optional<HeldLock> lock_on(int rank) const noexcept;
    std::vector<Key> grants_of(int rank) const;
    void acquire_lock(Recording &recording, int rank) const;
    void await_post(Recording &recording, int target);
    bool complete_writes(Recording &recording, const Scope &scope);
    template <typename Perform>
    Completed complete(Recording &recording, int rank, Where where, Perform perform);
    bool learn_grants(Recording &recording, int rank, bool has_completed);
    int flush(Recording &recording, const nbx_sync_call_t &call, int rank, Where where);
    int complete_early(Recording &recording, const nbx_sync_call_t &call);
    Scope scope_of(int rank) const noexcept;
    int begin_access_epoch(Recording &recording, const nbx_sync_call_t &call);
    int meet(Recording &recording, const nbx_sync_call_t &call);
    int fence(Recording &recording, const nbx_sync_call_t &call);
    int post(Recording &recording, const nbx_sync_call_t &call);
    int start(Recording &recording, const nbx_sync_call_t &call);
    int end_start(Recording &recording, const nbx_sync_call_t &call);
    int wait(Recording &recording, const nbx_sync_call_t &call);
    int lock(Recording &recording, const nbx_sync_call_t &call, int rank);
    int unlock(Recording &recording, const nbx_sync_call_t &call, int rank);
    int sync(Recording &recording, const nbx_sync_call_t &call) const;
    int free(Recording &recording, const nbx_sync_call_t &call);
    int dispatch(Recording &recording, const nbx_sync_call_t &call);

    static constexpr int all_ranks = INT32_MIN; // stands for the rank in MPI_Win_lock_all

    Recorder &recorder_;
    Window &window_; // gone once the real MPI_Win_free has returned
    Key key_;
    int rank_;
    bool is_shared_;
    bool spans_jobs_ = false;
    std::optional<std::string> told_name_;

    std::uint64_t fences_ = 0;
    bool is_in_fence_ = false;
    std::map<int, HeldLock> locks_;
    std::set<int> flushed_;                      // the ranks that a flush has named since the last lock
    std::optional<std::map<int, bool>> started_; // for each target, whether we have its post
    std::optional<std::vector<int>> posted_;
    std::map<int, std::uint64_t> unflushed_; // for each target, the id of the writes that await a flush
};

} // namespace nbx::osc::check
