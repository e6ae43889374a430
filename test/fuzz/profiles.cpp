// SPDX-License-Identifier: BSD-3-Clause
// A libFuzzer target: any figures from the ranks of a job, which rank 0 adds up and writes in the profile's
// three forms.
#include "ompi/mca/osc/nbx/check/profile/formats.hpp"
#include "test/fuzz/damage.hpp"

#include <cstdlib>

using namespace nbx;
using namespace nbx::osc::check;

namespace {

Blob valid_figures()
{
    WindowFigures figures{
        {.epochs = 2000}, {{{1, 0}, {1000, 8}}, {{2, 0}, {9, 8}}, {{3, 0}, {9, 8}}}, {{0, 5}, {1, 1}}};
    figures.tallies.calls[NBX_CALL_PUT] = {.count = 2000, .bytes = 8, .nanoseconds = 1};
    return Profile{4, 1, 1000, {{{"a window's name", "a.c:1"}, figures}}}.pack();
}

// No name may bring a terminal's escape or a tag into a report.
void require_none_of(const std::string &report, std::initializer_list<const char *> forbidden)
{
    for (const char *words : forbidden) {
        if (report.find(words) != std::string::npos) {
            std::abort();
        }
    }
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t *data, std::size_t size)
{
    static const Blob valid = valid_figures();
    Unpacker input{std::as_bytes(std::span{data, size})};
    Profile job{test::next<std::uint8_t>(input), 0, 0, {}};
    for (int rank = 0; rank < 4 && input.ok() && !input.rest().empty(); ++rank) {
        job.merge(test::damaged(valid, input));
    }
    require_none_of(as_summary(job), {"\x1b"});
    require_none_of(as_json(job), {"\x1b"});
    require_none_of(as_page(job), {"\x1b", "<a", "<i"});
    return 0;
}
