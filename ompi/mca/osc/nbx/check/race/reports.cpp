// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/check/race/reports.hpp"

#include "ompi/mca/osc/nbx/base/status.hpp"
#include "ompi/mca/osc/nbx/check/quoting.hpp"

namespace nbx::osc::check {
namespace {

constexpr std::array<const char *, NBX_OP_COUNT> op_names{
    "a user's operation", "MPI_MAX",    "MPI_MIN",    "MPI_SUM",     "MPI_PROD",
    "MPI_LAND",           "MPI_BAND",   "MPI_LOR",    "MPI_BOR",     "MPI_LXOR",
    "MPI_BXOR",           "MPI_MAXLOC", "MPI_MINLOC", "MPI_REPLACE", "MPI_NO_OP"};

std::string name_window(const std::string &name)
{
    return name.empty() ? "an unnamed window" : text("window \"", printable(name), "\"");
}

// In a dynamic window there is no base, and the bytes have their addresses.
std::string name_bytes(const Block &block, std::uint64_t size, Address base)
{
    const auto name = [&](Address address) {
        return base == 0 ? to_text(Hex{address}) : text(static_cast<std::int64_t>(address - base));
    };
    const std::string range = block.size() == 1 ? text("byte ", name(block.start))
                                                : text("bytes ", name(block.start), "-", name(block.end - 1));
    return size == block.size() ? range : text(range, " and ", size - block.size(), " more");
}

std::string describe(const Record &access)
{
    if (access.effect == Effect::store) {
        return text("rank ", access.origin, ": a store to its own memory, before the MPI call at ",
                    printable(*access.place_name));
    }
    const bool has_op = access.is_atomic() && access.call != NBX_CALL_COMPARE_AND_SWAP;
    return text("rank ", access.origin, ": ", call_names.at(access.call),
                has_op ? text(" (", op_names.at(access.reduction.op), ")") : "", " of ",
                name_bytes(access.blocks.front(), size_of(access.blocks), access.base), " in ",
                name_window(*access.window_name), ", at ", printable(*access.place_name));
}

std::string advice_for(const Record &earlier, const Record &later, Race::Cause cause)
{
    const char *other_order =
        "a fence, post and start, an exclusive lock, or a flush followed by a message or a barrier";
    switch (cause) {
    case Race::Cause::operations:
        return text("Accumulates are atomic with each other only with the same operation or MPI_NO_OP. Use "
                    "one operation, or order them with ",
                    other_order, ".");
    case Race::Cause::elements:
        return text("Accumulates are atomic with each other only on the same elements of the same predefined "
                    "datatype. Use one datatype and alignment, or order them with ",
                    other_order, ".");
    case Race::Cause::incomplete:
        return text(
            "The first is not complete when the second starts. Rank ", earlier.origin,
            " needs MPI_Win_flush or the end of its epoch ",
            earlier.origin == later.origin ? "between them."
                                           : text("before it synchronises with rank ", later.origin, "."),
            earlier.writes() ? " A local flush or a request does not complete a write at its target." : "");
    default: return text("Nothing orders the two. They need ", other_order, " between them.");
    }
}

std::string describe_second(const NamedBufferRace &race)
{
    const std::string place = printable(race.other_place_name);
    switch (race.kind) {
    case BufferRace::Kind::result_touched:
        return text("a load or store of that buffer's byte ", race.offset, ", at ", place);
    case BufferRace::Kind::result_reused:
        return text(call_names.at(race.other_call), " uses the same buffer, at ", place);
    default: return text("a store to that buffer's byte ", race.offset, ", before the MPI call at ", place);
    }
}

} // namespace

bool Reports::is_new(const std::string *one, const std::string *other)
{
    ++occurrences_;
    return places_.insert(std::minmax(one, other, std::less{})).second;
}

void Reports::add(const Record &earlier, const Record &later, const Race &race)
{
    if (is_new(earlier.place_name, later.place_name)) {
        const Record &remote = later.effect == Effect::store ? earlier : later;
        report(text("two accesses conflict at rank ", remote.target, ", on ",
                    name_bytes(race.first_bytes, race.size, remote.base), " of ",
                    name_window(*remote.window_name)),
               describe(earlier), describe(later), advice_for(earlier, later, race.cause));
    }
}

void Reports::add(const NamedBufferRace &race)
{
    if (is_new(&race.place_name, &race.other_place_name)) {
        const bool is_source = race.kind == BufferRace::Kind::source_changed;
        report(is_source ? "an origin buffer is changed before its operation is complete"
                         : "a result buffer is used before its operation is complete",
               text("rank ", race.rank, ": ", call_names.at(race.call), " with rank ", race.target, " in ",
                    name_window(race.window_name), ", at ", printable(race.place_name)),
               text("rank ", race.rank, ": ", describe_second(race)),
               "The buffer belongs to MPI until MPI_Win_flush_local, MPI_Win_flush, a wait for the request, "
               "or the end of the epoch.");
    }
}

void Reports::report(const std::string &headline, const std::string &first, const std::string &second,
                     std::string_view advice)
{
    held_.push_back(text("[rma-race] ", headline, "\n  ", first, "\n  ", second, "\n  ", wrap(advice, 2)));
    if (is_publishing_) {
        publish();
    }
}

void Reports::publish()
{
    is_publishing_ = true;
    for (const std::string &words : held_) {
        print(words);
    }
    held_.clear();
}

void Reports::print_count(bool has_seen_access, std::uint64_t forgotten) const
{
    const std::size_t count = places_.size();
    print(
        text("the checker found ", count, count == 1 ? " race" : " races",
             occurrences_ > count ? text(", seen ", occurrences_, " times in all") : "",
             has_seen_access ? "" : ", but saw no access to a window of osc/nbx",
             forgotten != 0 ? text(", and forgot ", forgotten, " accesses early to bound its memory") : ""));
}

} // namespace nbx::osc::check
