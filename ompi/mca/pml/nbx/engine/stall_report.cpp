// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/pml/nbx/engine/stall_report.hpp"

#include <dlfcn.h>
#include <execinfo.h>

namespace nbx::pml {
namespace {

constexpr std::size_t max_listed = 3;

// A copy of what an operation waits for, which stays valid without the worker lock.
struct Awaited {
    const ompi_communicator_t *comm; // only for comparing
    std::string comm_name;
    int rank;
    int tag;
    bool is_send;
    bool lacks_room;
    std::optional<nbx_process_name_t> peer;
};

std::string name_communicator(const ompi_communicator_t *comm)
{
    const std::string_view name = nbx_communicator_name(comm);
    return name.empty() ? "an unnamed communicator" : text("communicator \"", name, "\"");
}

Awaited awaited_by(const Operation &operation)
{
    return {operation.comm,
            name_communicator(operation.comm),
            operation.rank,
            operation.tag,
            operation.is_send,
            operation.lacks_room,
            operation.rank == NBX_ANY ? std::nullopt
                                      : std::optional{nbx_remote_process(operation.comm, operation.rank)}};
}

bool is_collective(int tag) noexcept
{
    return tag < 0 && tag != NBX_ANY;
}

std::string name_tag(int tag)
{
    if (is_collective(tag)) {
        return "in a collective";
    }
    return tag == NBX_ANY ? "with any tag" : text("with tag ", tag);
}

std::string describe(const Awaited &awaited)
{
    const std::string rank = awaited.rank == NBX_ANY ? "any rank" : text("rank ", awaited.rank);
    return text(awaited.is_send ? rank + " to receive a message " : "a message from " + rank + " ",
                name_tag(awaited.tag), " on ", awaited.comm_name);
}

// Whether the message would match if just one of its communicator, source and tag were another.
bool nearly_matches(const Awaited &receive, const Communicator &communicator,
                    const wire::Envelope &envelope) noexcept
{
    const bool has_comm = communicator.comm == receive.comm;
    const bool has_source = Matcher::matches(receive.rank, envelope.tag, envelope);
    const bool has_tag = Matcher::matches(envelope.source, receive.tag, envelope);
    // Other ranks' messages for the same collective are no mistake.
    if (receive.is_send || (is_collective(receive.tag) && !has_source)) {
        return false;
    }
    return (has_comm ? 1 : 0) + (has_source ? 1 : 0) + (has_tag ? 1 : 0) == 2;
}

std::string and_more(const std::vector<std::string> &listed, std::size_t count)
{
    return join(listed, "; ") + (count > listed.size() ? text("; and ", count - listed.size(), " more") : "");
}

// Lists the unexpected messages that `is_wanted` accepts.
template <typename Predicate>
std::string list_unexpected(const ProgressLoops &loops, Predicate is_wanted)
{
    std::vector<std::string> listed;
    std::size_t count = 0;
    for (const ProgressLoop &loop : loops) {
        const std::lock_guard locked{loop.worker()};
        loop.engine().for_each_unexpected([&](const Communicator &communicator, const wire::Rts &rts) {
            if (is_wanted(communicator, rts.envelope) && ++count <= max_listed) {
                listed.push_back(text(name_size(rts.size), " from rank ", rts.envelope.source, " ",
                                      name_tag(rts.envelope.tag), " on ",
                                      name_communicator(communicator.comm)));
            }
        });
    }
    return and_more(listed, count);
}

// `count` includes the operations that are not in `some`.
StallReport describe(const ProgressLoops &loops, const Budget &budget, std::span<const Awaited> some,
                     std::size_t count)
{
    StallReport report;
    std::vector<std::string> listed;
    for (const Awaited &awaited : some) {
        listed.push_back(describe(awaited));
        report.peer = report.peer ? report.peer : awaited.peer;
    }
    report.awaited = and_more(listed, count) + ".";
    const std::string near =
        list_unexpected(loops, [&](const Communicator &communicator, const wire::Envelope &envelope) {
            return std::any_of(some.begin(), some.end(), [&](const Awaited &awaited) {
                return nearly_matches(awaited, communicator, envelope);
            });
        });
    if (!near.empty()) {
        report.awaited += " Unreceived and nearly matching: " + near + ".";
    }
    if (std::any_of(some.begin(), some.end(), [](const Awaited &awaited) { return awaited.lacks_room; })) {
        report.awaited +=
            text(" The receiver buffers no more, since it has reached pml_nbx_max_buffered, which here is ",
                 name_size(budget.limit()), ".");
    }
    return report;
}

// How likely it is that the call waits for that request. 0 means that it does not.
int likelihood(const Operation &operation, std::string_view call) noexcept
{
    constexpr std::array<std::string_view, 5> with_own_tags{"MPI_Wait", "MPI_Test", "MPI_Sendrecv",
                                                            "MPI_Buffer_", "MPI_Request_"};
    const bool takes_any =
        call.empty() || std::any_of(with_own_tags.begin(), with_own_tags.end(),
                                    [&](std::string_view start) { return call.starts_with(start); });
    if (!operation.has_request || (!takes_any && !is_collective(operation.tag))) {
        return 0;
    }
    return nbx_pml_request_is_awaited(&operation) ? 2 : 1;
}

std::string name_waiter(const wire::Waiter &waiter)
{
    const std::string_view padded{waiter.call.data(), waiter.call.size()};
    return text("rank ", nbx_rank_in_job(waiter.process),
                nbx_is_in_own_job(waiter.process) ? "" : " of another job", " in ",
                padded.substr(0, padded.find('\0')));
}

} // namespace

// The outermost one, since Open MPI and tools call MPI functions too.
std::string current_mpi_call()
{
    std::array<void *, 64> frames{};
    for (int depth = backtrace(frames.data(), frames.size()); depth-- != 0;) {
        Dl_info symbol{};
        if (dladdr(frames[depth], &symbol) != 0 && symbol.dli_sname != nullptr) {
            std::string_view name = symbol.dli_sname;
            // MPI_Finalize ends with a jump to this, and so leaves no frame of its own.
            name = name == "ompi_mpi_finalize" ? "MPI_Finalize" : name;
            name.remove_prefix(name.starts_with("PMPI_") ? 1 : 0);
            // Fortran's bindings have names in upper case too, and call these.
            if (name.starts_with("MPI_") && name.size() > 5 && name[5] >= 'a' && !name.ends_with("_f") &&
                !name.ends_with("_f08")) {
                return std::string{name};
            }
        }
    }
    return {};
}

StallReport describe_blocking(const ProgressLoops &loops, const Budget &budget, const Operation &operation)
{
    std::vector<Awaited> awaited;
    for (const ProgressLoop &loop : loops) {
        const std::lock_guard locked{loop.worker()};
        if (loop.engine().serves(operation.comm) && !operation.is_finished) {
            awaited.push_back(awaited_by(operation));
        }
    }
    return awaited.empty() ? StallReport{} : describe(loops, budget, awaited, 1);
}

StallReport describe_requests(const ProgressLoops &loops, const Budget &budget, std::string_view call)
{
    // A rank that has skipped a collective or a receive often ends up here.
    if (call == "MPI_Finalize") {
        const std::string left =
            list_unexpected(loops, [](const Communicator &, const wire::Envelope &) { return true; });
        return {left.empty() ? "" : "the other ranks. Unreceived: " + left + ".", std::nullopt};
    }
    std::vector<Awaited> some;
    std::size_t count = 0;
    int best = 1;
    for (const ProgressLoop &loop : loops) {
        const std::lock_guard locked{loop.worker()};
        loop.engine().for_each_unfinished([&](const Operation &operation) {
            const int score = likelihood(operation, call);
            if (score > best) {
                best = score;
                count = 0;
                some.clear();
            }
            if (score == best && ++count <= max_listed) {
                some.push_back(awaited_by(operation));
            }
        });
    }
    return some.empty() ? StallReport{} : describe(loops, budget, some, count);
}

std::string describe_cycle(std::span<const wire::Waiter> cycle)
{
    constexpr std::size_t max_named = 16;
    std::string words = name_waiter(cycle.front()) + " waits for ";
    for (const wire::Waiter &waiter : cycle.first(std::min(cycle.size(), max_named)).subspan(1)) {
        words += name_waiter(waiter) + ", which waits for ";
    }
    if (cycle.size() > max_named) {
        words += text(cycle.size() - max_named, " more in a row, the last of which waits for ");
    }
    return text(words, "rank ", nbx_rank_in_job(cycle.front().process), ".");
}

} // namespace nbx::pml
