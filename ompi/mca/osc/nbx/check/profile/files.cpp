// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/check/profile/files.hpp"

#include "ompi/mca/osc/nbx/check/profile/formats.hpp"
#include "ompi/mca/osc/nbx/check/quoting.hpp"
#include "opal/mca/common/nbx/glue/services.h"
#include "opal/mca/common/nbx/util/descriptor.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include <filesystem>

#include <fcntl.h>

namespace nbx::osc::check {
namespace {

namespace fs = std::filesystem;

void complain(const std::string &path, const char *outcome)
{
    nbx_print(text("osc/nbx: osc_nbx_profile cannot write ", printable(path), ": ",
                   std::generic_category().message(errno), ".", outcome)
                  .c_str());
}

// An earlier profile stays until there is a new one, and a job that fails leaves no empty file.
bool can_write(const std::string &path)
{
    if (Descriptor{open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)}) {
        return unlink(path.c_str()) == 0;
    }
    std::error_code ignored;
    if (errno == EEXIST && fs::is_directory(path, ignored)) {
        errno = EISDIR;
        return false;
    }
    return errno == EEXIST && access(path.c_str(), W_OK) == 0;
}

bool write_file(const std::string &path, std::string_view contents)
{
    const Descriptor file{open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)};
    while (file && !contents.empty()) {
        const ssize_t written = ::write(file.get(), contents.data(), contents.size());
        if (written < 0 && errno != EINTR) {
            break;
        }
        contents.remove_prefix(written < 0 ? 0 : written);
    }
    return contents.empty();
}

} // namespace

ProfileFiles::ProfileFiles(const std::string &wanted, const std::string &suffix)
{
    std::error_code error;
    fs::path path = fs::absolute(wanted, error);
    path = error ? fs::path{wanted} : path;
    const bool has_extension =
        path.extension() == ".txt" || path.extension() == ".json" || path.extension() == ".html";
    const std::string stem = (has_extension ? fs::path{path}.replace_extension() : path).string() + suffix;
    if (fs::is_other(path, error) || fs::is_directory(path, error)) {
        files_ = {{path, as_summary}}; // such as /dev/null, which can have no files beside it
    } else {
        files_ = {{has_extension ? stem + ".txt" : stem, as_summary},
                  {stem + ".json", as_json},
                  {stem + ".html", as_page}};
    }
    bool has_complained = false;
    std::erase_if(files_, [&](const File &file) {
        const bool is_writable = can_write(file.path);
        if (!is_writable && !std::exchange(has_complained, true)) {
            complain(file.path, " The job goes on, and prints the summary at its end.");
        }
        return !is_writable;
    });
}

void ProfileFiles::write(const Profile &profile) const
{
    std::vector<std::string> written;
    for (const auto &[path, format] : files_) {
        if (write_file(path, format(profile))) {
            written.push_back(printable(path));
        } else {
            complain(path, "");
        }
    }
    nbx_print(text(as_summary(profile), written.empty() ? "" : "\nWritten to ", join(written, ", ")).c_str());
}

} // namespace nbx::osc::check
