// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/tools/nbx-doctor/finding.hpp"

#include <algorithm>

namespace nbx::doctor {
namespace {

template <typename MaybeConst, typename Visitor>
void visit_fields(MaybeConst &finding, Visitor &visit)
{
    visit(finding.topic, finding.name, finding.value, finding.level, finding.fix);
}

Group &group_for(const Finding &finding, std::vector<Group> &groups)
{
    const auto same =
        std::find_if(groups.begin(), groups.end(), [&](const Group &one) { return one.finding == finding; });
    if (same != groups.end()) {
        return *same;
    }
    const auto namesake = std::find_if(groups.rbegin(), groups.rend(), [&](const Group &one) {
        return one.finding.topic == finding.topic && one.finding.name == finding.name;
    });
    return *groups.insert(namesake == groups.rend() ? groups.end() : namesake.base(), {finding, {}});
}

} // namespace

Blob pack(const std::string &host, const Findings &findings)
{
    Packer packer;
    packer(host, findings.size());
    for (const Finding &finding : findings) {
        visit_fields(finding, packer);
    }
    return packer.take();
}

std::vector<Group> group(std::span<const Blob> packed)
{
    std::vector<Group> groups;
    for (std::size_t rank = 0; rank < packed.size(); ++rank) {
        Unpacker unpacker{packed[rank]};
        std::string host;
        std::size_t count = 0;
        unpacker(host, count);
        for (; count != 0 && unpacker.ok(); --count) {
            Finding finding;
            visit_fields(finding, unpacker);
            group_for(finding, groups).where.add(static_cast<int>(rank), host);
        }
    }
    std::stable_sort(groups.begin(), groups.end(), [](const Group &one, const Group &other) {
        return one.finding.topic < other.finding.topic;
    });
    return groups;
}

} // namespace nbx::doctor
