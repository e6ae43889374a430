// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/report/reason.hpp"

#include <algorithm>
#include <array>

namespace nbx {
namespace {

struct Entry {
    Cause cause;
    std::string_view code;
    std::string_view headline;
    std::string_view fix;
};

constexpr std::array entries{
    Entry{Cause::ucx_too_old, "ucx-too-old", "UCX is too old",
          "Install UCX 1.13 or newer, or put it first in LD_LIBRARY_PATH."},
    Entry{Cause::bad_setting, "bad-setting", "UCX rejects a setting", "Correct the setting, or unset it."},
    Entry{Cause::ignored_setting, "ignored-setting", "a setting is not understood",
          "Correct the setting, or unset it."},
    Entry{Cause::no_transport, "no-transport", "UCX has no usable transport",
          "Check that UCX is installed with its shared-memory and TCP transports."},
    Entry{Cause::not_allowed, "not-allowed", "UCX has none of the transports that nbx was told to require",
          "Unset that parameter, or add a transport that this host has."},
    Entry{Cause::ucx_failed, "ucx-failed", "a call to UCX failed",
          "Run again with UCX_LOG_LEVEL=debug to see what led up to it."},
    Entry{Cause::system_failed, "system-failed", "the system refused a request",
          "Check the limits of this job or container; nbx-doctor lists them."},
    Entry{Cause::out_of_memory, "out-of-memory", "there is not enough memory",
          "Ask for a smaller window, or give the job more memory."},
    Entry{Cause::descriptor_limit, "descriptor-limit", "too few files may be open",
          "Raise ulimit -n for the ranks, to 1024 or more."},
    Entry{Cause::locked_memory_limit, "locked-memory-limit",
          "too little memory may be locked for the network card",
          "Set ulimit -l unlimited for the ranks, and for the daemon that starts them."},
    Entry{Cause::file_size_limit, "file-size-limit", "the limit on file size also limits shared memory",
          "Raise ulimit -f for the ranks."},
    Entry{Cause::shm_full, "shm-full", "/dev/shm is too small for UCX",
          "Enlarge /dev/shm (docker run --shm-size=1g), or let UCX_TLS include sysv."},
    Entry{Cause::registration_failed, "registration-failed", "UCX cannot register the window's memory",
          "Check that the window is ordinary memory, and that the network card may pin that much."},
    Entry{Cause::unreachable, "unreachable", "two ranks have no transport in common",
          "Give all ranks the same UCX_TLS and UCX_NET_DEVICES, or unset both."},
    Entry{Cause::missing_on_rank, "missing-on-rank", "a rank has not loaded nbx",
          "Install nbx on every host and give all ranks the same settings, or turn it off everywhere "
          "with --mca osc ^nbx."},
    Entry{Cause::wire_mismatch, "wire-mismatch", "the ranks have different versions of nbx",
          "Install the same release of nbx on every host."},
    Entry{Cause::abi_mismatch, "abi-mismatch", "nbx was built for another Open MPI",
          "Build nbx again, against the Open MPI that runs this program."},
    Entry{Cause::not_one_host, "not-one-host", "a shared window needs ranks that can map each other's memory",
          "Make the window on a communicator from MPI_Comm_split_type(MPI_COMM_TYPE_SHARED)."},
    Entry{Cause::pml_mismatch, "pml-mismatch", "the ranks chose different pmls",
          "Give all ranks the same --mca pml, and install nbx on every host."},
    Entry{Cause::communicator_limit, "communicator-limit", "all communicators are in use",
          "Free those that the program no longer needs, or raise the parameter on all ranks."},
    Entry{Cause::no_shared_memory, "no-shared-memory", "ranks of one host cannot share memory",
          "Run a host's ranks as one user, and their containers in one network namespace."},
    Entry{Cause::device_memory, "device-memory", "nbx takes GPU buffers only on Open MPI 5 and later",
          "If the program passes no GPU buffers to MPI, use --mca opal_cuda_support 0."},
    Entry{Cause::peer_failed, "peer-failed", "another rank can no longer communicate",
          "Look for that rank's own message."},
};
static_assert(entries.size() == static_cast<std::size_t>(Cause::peer_failed) + 1, "each cause has a row");

// A rank with another release of nbx may send a cause that this table lacks.
Entry entry_of(Cause cause) noexcept
{
    const auto *const found = std::find_if(entries.begin(), entries.end(),
                                           [cause](const Entry &one) { return one.cause == cause; });
    return found != entries.end() ? *found
                                  : Entry{cause, "unknown", "the cause is unknown", "Run nbx-doctor."};
}

} // namespace

std::string_view code_of(Cause cause) noexcept
{
    return entry_of(cause).code;
}

std::string_view headline_of(Cause cause) noexcept
{
    return entry_of(cause).headline;
}

std::string fix_for(const Reason &reason)
{
    return reason.fix.empty() ? std::string{entry_of(reason.cause).fix} : reason.fix;
}

std::string describe(const Reason &reason)
{
    return "[" + std::string{code_of(reason.cause)} + "] " + reason.step + ": " + reason.words +
           (reason.setting.empty() ? "" : " (" + reason.setting + ")");
}

} // namespace nbx
