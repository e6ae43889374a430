// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/pml/nbx/setup/modex.hpp"

#include "ompi/mca/pml/nbx/base/errors.hpp"
#include "ompi/mca/pml/nbx/glue/services.h"
#include "opal/mca/common/nbx/runtime/modex.hpp"

#include <cstdlib>

namespace nbx::pml {
namespace {

constexpr const char *modex_key = "pml.nbx";

// With Sessions a job can start MPI again, and PMIx may then still answer with a process's earlier entry. So
// each later start also publishes under a key of its own. All ranks of a job count alike, because Open MPI
// fences the job at each start.
unsigned starts = 0;

std::string key_of_this_start()
{
    return starts > 1 ? text(modex_key, ".", starts) : modex_key;
}

// Once the modex is complete, the entries of our job on this host are either there or will never come. At a
// later start, PMIx sometimes lacks one even then.
int timeout_seconds(nbx_process_name_t process) noexcept
{
    if (!nbx_modex_is_complete() || (starts > 1 && nbx_is_in_own_job(process))) {
        return NBX_LATEST_START_SECONDS;
    }
    return nbx_is_in_own_job(process) && nbx_is_on_this_host(process) ? 0 : remote_modex_timeout_seconds;
}

std::optional<Blob> read(const char *key, nbx_process_name_t process)
{
    std::size_t size = 0;
    const Handle<void *, std::free> bytes{nbx_modex_get(key, process, timeout_seconds(process), &size)};
    const auto *start = static_cast<const std::byte *>(bytes.get());
    return bytes != nullptr ? std::optional{Blob{start, start + size}} : std::nullopt;
}

Reason other_pml(const std::string &name)
{
    return {Cause::pml_mismatch, "comparing the ranks' choices of pml",
            text("it has ", name, ", where another rank has pml/nbx")};
}

// Open MPI publishes some ranks' choice of pml. Reading that first spares us the timeout on a missing entry.
std::optional<Reason> check_published_choice(nbx_process_name_t process)
{
    if (nbx_rank_in_job(process) != 0 && !(nbx_modex_is_direct() && nbx_is_in_own_job(process))) {
        return std::nullopt;
    }
    const Blob choice = read(NBX_PML_CHOICE_KEY, process).value_or(Blob{});
    const std::string name{reinterpret_cast<const char *>(choice.data()),
                           choice.empty() ? 0 : choice.size() - 1};
    return name.empty() || name == "nbx" ? std::nullopt : std::optional{other_pml("pml/" + name)};
}

} // namespace

std::optional<Reason> publish_modex_entry(const Result<std::shared_ptr<Runtime>> &runtime)
{
    Packer packer;
    packer(std::uint32_t{NBX_PML_WIRE_VERSION},
           pack_rank_error(nbx_host_name(), runtime ? std::nullopt : std::optional{runtime.reason()}),
           runtime ? (*runtime)->self().pack() : Blob{});
    const Blob entry = packer.take();
    ++starts;
    if (nbx_modex_put(modex_key, entry.data(), entry.size()) &&
        (starts == 1 || nbx_modex_put(key_of_this_start().c_str(), entry.data(), entry.size()))) {
        return std::nullopt;
    }
    return Reason{Cause::system_failed, "publishing this rank's address", "PMIx refused it"};
}

Result<ModexEntry> read_modex_entry(nbx_process_name_t process)
{
    if (auto mismatch = check_published_choice(process)) {
        return *mismatch;
    }
    const auto packed = read(nbx_is_in_own_job(process) ? key_of_this_start().c_str() : modex_key, process);
    if (!packed) {
        return other_pml("another pml");
    }
    Unpacker unpacker{*packed};
    std::uint32_t version = 0;
    unpacker(version);
    if (auto mismatch = check_wire_version("pml/nbx", version, NBX_PML_WIRE_VERSION)) {
        return *mismatch;
    }
    ModexEntry entry;
    Blob address;
    unpacker(entry.rank_error, address);
    entry.address = PeerAddress::unpack(address);
    return entry;
}

void end_job_with_rank_errors()
{
    const std::uint32_t own_rank = nbx_rank_in_job(nbx_own_name());
    std::vector<Blob> rank_errors;
    bool is_reporter = false;
    for (std::uint32_t rank = 0; rank < nbx_job_size(); ++rank) {
        const auto entry = read_modex_entry(process_in_own_job(rank));
        rank_errors.push_back(entry ? entry->rank_error : Blob{});
        if (entry && !entry->address && !is_reporter) {
            is_reporter = rank == own_rank;
            if (!is_reporter) {
                end_job_after_barrier();
            }
        }
    }
    const Reason unpublished{Cause::system_failed, "publishing this rank's address", "PMIx did not take it"};
    end_job_at_start(merge_rank_errors(rank_errors).value_or(report_about(nbx_own_name(), unpublished)));
}

} // namespace nbx::pml
