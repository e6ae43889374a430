// SPDX-License-Identifier: BSD-3-Clause
// Where rank 0 writes the profile.
#pragma once

#include "ompi/mca/osc/nbx/check/profile/figures.hpp"

namespace nbx::osc::check {

class ProfileFiles {
public:
    // Says at once what cannot be written. The paths stay right if the program changes its directory.
    // A spawned job inherits the parameter, so it gives a `suffix` for its names.
    ProfileFiles(const std::string &wanted, const std::string &suffix);

    // Also prints the summary.
    void write(const Profile &profile) const;

private:
    struct File {
        std::string path;
        std::string (*format)(const Profile &);
    };

    std::vector<File> files_;
};

} // namespace nbx::osc::check
