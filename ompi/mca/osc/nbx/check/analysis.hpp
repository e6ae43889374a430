// SPDX-License-Identifier: BSD-3-Clause
// Rank 0's part of the tools: it collects from all ranks, and reports for the job.
#pragma once

#include "ompi/mca/osc/nbx/check/collector.hpp"
#include "ompi/mca/osc/nbx/check/profile/files.hpp"
#include "ompi/mca/osc/nbx/check/race/detector.hpp"

namespace nbx::osc::check {

struct Settings {
    bool checks = false;
    bool aborts = false;
    std::string profile; // empty for none
};

class Analysis final : Collector::Client {
public:
    // Comes before the modex: the ranks find the collector there.
    static Result<std::unique_ptr<Analysis>> open(const Settings &settings);
    Analysis(const Settings &settings, std::unique_ptr<Collector> collector);

    void start() { collector_->start(*this, profile_.ranks); }
    // Waits for the other ranks, and reports. Returns whether the job must fail.
    bool finish();

private:
    std::optional<Answer> take(Rank rank, Topic topic, Bytes body, bool wants_answer) override;

    bool aborts_;
    std::optional<Detector> detector_;
    std::optional<ProfileFiles> files_;
    Profile profile_;
    std::unique_ptr<Collector> collector_; // last, since its thread uses the rest
};

// Any rank's link to rank 0's analysis.
Result<Link> connect_to_analysis();

} // namespace nbx::osc::check
