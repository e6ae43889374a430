// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/teller.hpp"

#include "opal/mca/common/nbx/glue/glue.h"

#include <cerrno>

#include <sys/stat.h>

namespace nbx {

bool Teller::claim(std::string_view subject, const Reason &reason)
{
    // A size that was refused is part of the step, and another size is another story.
    const std::string step = reason.cause == Cause::out_of_memory ? reason.step : "";
    const std::size_t topic = std::hash<std::string>{}(
        std::string{subject}.append(code_of(reason.cause)).append(reason.setting).append(step));
    const std::lock_guard lock{mutex_};
    if (!told_.insert(topic).second) {
        return false;
    }
    const char *directory = nbx_job_directory();
    if (directory == nullptr) {
        return true;
    }
    // Making a node is atomic, and takes no descriptor, of which there may be none left.
    const std::string mark = std::string{directory} + "/nbx-told-" + std::to_string(nbx_own_name() >> 32U) +
                             "-" + std::to_string(topic);
    return mknod(mark.c_str(), S_IFREG | S_IRUSR, 0) == 0 || errno != EEXIST;
}

} // namespace nbx
