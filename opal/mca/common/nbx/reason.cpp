// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/reason.hpp"

#include "opal/mca/common/nbx/limits.hpp"

#include <cerrno>
#include <system_error>

namespace nbx {
namespace {

struct Entry {
    std::string_view code;
    std::string_view headline;
    std::string_view fix;
};

Entry entry_of(Cause cause) noexcept
{
    switch (cause) {
    case Cause::ucx_too_old:
        return {"ucx-too-old", "UCX is too old",
                "Install UCX 1.13 or newer, or put it first in LD_LIBRARY_PATH."};
    case Cause::bad_setting:
        return {"bad-setting", "UCX rejects a setting", "Correct the setting, or unset it."};
    case Cause::ignored_setting:
        return {"ignored-setting", "a setting is not understood", "Correct the setting, or unset it."};
    case Cause::no_transport:
        return {"no-transport", "UCX has no usable transport",
                "Check that UCX is installed with its shared-memory and TCP transports."};
    case Cause::not_allowed:
        return {"not-allowed", "UCX has none of the transports that nbx was told to require",
                "Unset that parameter, or add a transport that this host has."};
    case Cause::ucx_failed:
        return {"ucx-failed", "a call to UCX failed",
                "Run again with UCX_LOG_LEVEL=debug to see what led up to it."};
    case Cause::system_failed:
        return {"system-failed", "the system refused a request",
                "Check the limits of this job or container; nbx-doctor lists them."};
    case Cause::out_of_memory:
        return {"out-of-memory", "there is not enough memory",
                "Ask for a smaller window, or give the job more memory."};
    case Cause::descriptor_limit:
        return {"descriptor-limit", "too few files may be open",
                "Raise ulimit -n for the ranks, to 1024 or more."};
    case Cause::locked_memory_limit:
        return {"locked-memory-limit", "too little memory may be locked for the network card",
                "Set ulimit -l unlimited for the ranks, and for the daemon that starts them."};
    case Cause::file_size_limit:
        return {"file-size-limit", "the limit on file size also limits shared memory",
                "Raise ulimit -f for the ranks."};
    case Cause::shm_full:
        return {"shm-full", "/dev/shm is too small for UCX",
                "Enlarge /dev/shm (docker run --shm-size=1g), or let UCX_TLS include sysv."};
    case Cause::registration_failed:
        return {"registration-failed", "UCX cannot register the window's memory",
                "Check that all of the window's memory is allocated and writable."};
    case Cause::unreachable:
        return {"unreachable", "two ranks have no transport in common",
                "Give all ranks the same UCX_TLS and UCX_NET_DEVICES, or unset both."};
    case Cause::missing_on_rank:
        return {"missing-on-rank", "a rank has not loaded nbx",
                "Install nbx on every host and give all ranks the same settings, or turn it off everywhere "
                "with --mca osc ^nbx."};
    case Cause::wire_mismatch:
        return {"wire-mismatch", "the ranks have different versions of nbx",
                "Install the same release of nbx on every host."};
    case Cause::abi_mismatch:
        return {"abi-mismatch", "nbx was built for another Open MPI",
                "Build nbx again, against the Open MPI that runs this program."};
    case Cause::not_one_host:
        return {"not-one-host", "a shared window needs ranks that can map each other's memory",
                "Make the window on a communicator from MPI_Comm_split_type(MPI_COMM_TYPE_SHARED), with a "
                "host's ranks in one container."};
    case Cause::pml_mismatch:
        return {"pml-mismatch", "the ranks chose different pmls",
                "Give all ranks the same --mca pml, and install nbx on every host."};
    case Cause::communicator_limit:
        return {"communicator-limit", "all communicators are in use",
                "Free those that the program no longer needs, or raise the parameter on all ranks."};
    }
    return {"unknown", "the cause is unknown", "Run nbx-doctor."};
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

Reason system_failure(std::string step)
{
    const int error = errno;
    return blame_limit({error == ENOMEM ? Cause::out_of_memory : Cause::system_failed, std::move(step),
                        std::generic_category().message(error)});
}

std::string describe(const Reason &reason)
{
    return "[" + std::string{code_of(reason.cause)} + "] " + reason.step + ": " + reason.words;
}

} // namespace nbx
