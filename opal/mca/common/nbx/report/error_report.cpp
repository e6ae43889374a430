// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/report/error_report.hpp"

#include "opal/mca/common/nbx/util/spelling.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

namespace nbx {
namespace {

template <typename MaybeConst, typename Visitor>
void visit_fields(MaybeConst &reason, Visitor &visit)
{
    visit(reason.cause, reason.step, reason.words, reason.setting, reason.fix, reason.available);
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

void RankSet::add(int rank, const std::string &host)
{
    ranks.push_back(rank);
    if (!host.empty() && !holds(hosts, host)) {
        hosts.push_back(host);
    }
}

std::string RankSet::name() const
{
    constexpr std::size_t max_hosts = 4;
    return name_ranks(ranks) + (hosts.empty() ? "" : " on " + name_some(hosts, max_hosts));
}

void ErrorReport::add(int rank, const std::string &host, Reason theirs)
{
    if (where.ranks.empty()) {
        reason = std::move(theirs);
        where.add(rank, host);
    } else {
        (theirs.cause == reason.cause && theirs.setting == reason.setting ? where : other_errors)
            .add(rank, host);
    }
}

Blob pack_rank_error(const std::string &host, const std::optional<Reason> &reason)
{
    Packer packer;
    packer(reason.has_value());
    if (reason) {
        packer(host);
        visit_fields(*reason, packer);
    }
    return packer.take();
}

std::optional<ErrorReport> merge_rank_errors(std::span<const Blob> rank_errors)
{
    ErrorReport report;
    for (std::size_t rank = 0; rank < rank_errors.size(); ++rank) {
        Unpacker unpacker{rank_errors[rank]};
        bool has_error = false;
        unpacker(has_error);
        if (has_error) {
            std::string host;
            Reason reason;
            unpacker(host);
            visit_fields(reason, unpacker);
            report.add(static_cast<int>(rank), host, std::move(reason));
        }
    }
    return report.where.ranks.empty() ? std::nullopt : std::optional{report};
}

std::string explain_in_place(std::string_view subject, const ErrorReport &report)
{
    const Reason &reason = report.reason;
    const RankSet &others = report.other_errors;
    // If two ranks cannot reach each other, each has an error. That is one problem, so it is told once.
    const bool has_more = !others.ranks.empty() && reason.cause != Cause::unreachable;
    return heading(subject, reason.cause) + row("Where:", report.where.name()) +
           row("Setting:", reason.setting) + row("While:", reason.step) + row("Found:", reason.words) +
           row("Available:", reason.available) + row("Fix:", fix_for(reason)) +
           row("Also:", has_more ? "something else is wrong for " + others.name() : "");
}

std::string explain(std::string_view subject, const ErrorReport &report)
{
    return explain_in_place(subject, report) +
           row("More:", "run nbx-doctor in place of your program, or look up the code in nbx's reasons.md");
}

std::string mention(std::string_view subject, const ErrorReport &report)
{
    const Reason &reason = report.reason;
    const bool needs_words = reason.cause != Cause::no_transport && reason.cause != Cause::unreachable;
    const std::string where =
        (reason.setting.empty() ? "For " : reason.setting + " for ") + report.where.name();
    const std::string step =
        reason.setting.empty() || reason.cause == Cause::unreachable ? ", while " + reason.step : "";
    const std::string available = reason.available.empty() ? "" : " Available: " + reason.available + ".";
    return heading(subject, reason.cause) + "\n  " +
           wrap(where + step + (needs_words ? ": " + reason.words : "") + "." + available + " " +
                    fix_for(reason),
                2);
}

} // namespace nbx
