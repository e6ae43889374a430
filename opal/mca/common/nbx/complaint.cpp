// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/complaint.hpp"

#include "opal/mca/common/nbx/spelling.hpp"
#include "opal/mca/common/nbx/wording.hpp"

namespace nbx {
namespace {

template <typename MaybeConst, typename Visitor>
void visit_fields(MaybeConst &reason, Visitor &visit)
{
    visit(reason.cause);
    visit(reason.step);
    visit(reason.words);
    visit(reason.setting);
    visit(reason.fix);
    visit(reason.offer);
}

std::string heading(std::string_view subject, Cause cause)
{
    return std::string{subject}
        .append(": ")
        .append(headline_of(cause))
        .append(" [")
        .append(code_of(cause))
        .append("]");
}

std::string row(std::string label, const std::string &text)
{
    constexpr std::size_t indent = 14;
    label.insert(0, "  ").resize(indent, ' ');
    return text.empty() ? "" : "\n" + label + wrap(text, indent);
}

} // namespace

void Place::add(int rank, const std::string &host)
{
    ranks.push_back(rank);
    if (!host.empty() && !holds(hosts, host)) {
        hosts.push_back(host);
    }
}

std::string Place::name() const
{
    constexpr std::size_t most_hosts = 4;
    return name_ranks(ranks) + (hosts.empty() ? "" : " on " + name_some(hosts, most_hosts));
}

void Complaint::add(int rank, const std::string &host, Reason theirs)
{
    if (place.ranks.empty()) {
        reason = std::move(theirs);
        place.add(rank, host);
    } else {
        (theirs.cause == reason.cause && theirs.setting == reason.setting ? place : other_trouble)
            .add(rank, host);
    }
}

Blob pack_grievance(const std::string &host, const std::optional<Reason> &reason)
{
    Packer packer;
    packer(reason.has_value());
    if (reason) {
        packer(host);
        visit_fields(*reason, packer);
    }
    return packer.take();
}

std::optional<Complaint> complaint_from(std::span<const Blob> grievances)
{
    Complaint complaint;
    for (std::size_t rank = 0; rank < grievances.size(); ++rank) {
        Unpacker unpacker{grievances[rank]};
        bool complains = false;
        unpacker(complains);
        if (complains) {
            std::string host;
            Reason reason;
            unpacker(host);
            visit_fields(reason, unpacker);
            complaint.add(static_cast<int>(rank), host, std::move(reason));
        }
    }
    return complaint.place.ranks.empty() ? std::nullopt : std::optional{complaint};
}

std::string explain_in_place(std::string_view subject, const Complaint &complaint)
{
    const Reason &reason = complaint.reason;
    const Place &others = complaint.other_trouble;
    // With an unreachable rank, the others' trouble is the same seen from the other side.
    const bool has_more = !others.ranks.empty() && reason.cause != Cause::unreachable;
    return heading(subject, reason.cause) + row("Where:", complaint.place.name()) +
           row("Setting:", reason.setting) + row("While:", reason.step) + row("Found:", reason.words) +
           row("Available:", reason.offer) + row("Fix:", fix_for(reason)) +
           row("Also:", has_more ? "something else is wrong for " + others.name() : "");
}

std::string explain(std::string_view subject, const Complaint &complaint)
{
    return explain_in_place(subject, complaint) +
           row("More:", "run nbx-doctor in place of your program, or look up the code in nbx's reasons.md");
}

std::string mention(std::string_view subject, const Complaint &complaint)
{
    const Reason &reason = complaint.reason;
    const bool needs_words = reason.cause != Cause::no_transport && reason.cause != Cause::unreachable;
    const std::string where =
        (reason.setting.empty() ? "For " : reason.setting + " for ") + complaint.place.name();
    const std::string step =
        reason.setting.empty() || reason.cause == Cause::unreachable ? ", while " + reason.step : "";
    const std::string offer = reason.offer.empty() ? "" : " Available: " + reason.offer + ".";
    return heading(subject, reason.cause) + "\n  " +
           wrap(where + step + (needs_words ? ": " + reason.words : "") + "." + offer + " " + fix_for(reason),
                2);
}

} // namespace nbx
