// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/check/symbols.hpp"

#include "ompi/mca/osc/nbx/base/status.hpp"

#include <cstdlib>
#include <set>

#include <cxxabi.h>
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

namespace nbx::osc::check {
namespace {

std::string last_part(std::string_view path)
{
    return std::string{path.substr(path.rfind('/') + 1)};
}

std::string demangled(const char *name)
{
    const Handle<char *, std::free> plain{abi::__cxa_demangle(name, nullptr, nullptr, nullptr)};
    return plain != nullptr && name[0] == '_' ? plain.get() : name;
}

Symbol ask_loader(std::uintptr_t address)
{
    Dl_info info{};
    link_map *map = nullptr;
    Symbol symbol{.module = "?", .function = {}, .file = {}, .offset = address};
    if (dladdr1(reinterpret_cast<void *>(address), &info, reinterpret_cast<void **>(&map), RTLD_DL_LINKMAP) !=
        0) {
        symbol.module = last_part(info.dli_fname);
        symbol.function = info.dli_sname != nullptr ? demangled(info.dli_sname) : "";
        symbol.offset = address - map->l_addr;
    }
    return symbol;
}

} // namespace

// The few declarations of libdwfl.h that we need, so that nbx builds without that header.
class Symbols::Libdw : Immovable {
public:
    Libdw()
    {
        if (library_ != nullptr) {
            callbacks_.find_elf = dlsym(library_.get(), "dwfl_linux_proc_find_elf");
            session_ = call<void *>("dwfl_begin", &callbacks_);
        }
    }
    ~Libdw()
    {
        if (session_ != nullptr) {
            call<void>("dwfl_end", session_);
        }
    }

    void complete(std::uint64_t address, Symbol &symbol)
    {
        void *module = session_ != nullptr ? module_at(address) : nullptr;
        if (module == nullptr) {
            return;
        }
        if (const auto *function = call<const char *>("dwfl_module_addrname", module, address)) {
            symbol.function = demangled(function);
        }
        if (void *line = call<void *>("dwfl_module_getsrc", module, address)) {
            const auto *file =
                call<const char *>("dwfl_lineinfo", line, none, &symbol.line, none, none, none);
            symbol.file = file != nullptr ? file : "";
        }
    }

private:
    static constexpr void *none = nullptr;

    template <typename Returned, typename... Arguments>
    Returned call(const char *name, Arguments... arguments) const
    {
        return reinterpret_cast<Returned (*)(Arguments...)>(dlsym(library_.get(), name))(arguments...);
    }

    // The program may have loaded the module since we last listed them.
    void *module_at(std::uint64_t address)
    {
        if (listed_.insert(module_of(address)).second) {
            call<void>("dwfl_report_begin", session_);
            call<int>("dwfl_linux_proc_report", session_, getpid());
            call<int>("dwfl_report_end", session_, none, none);
        }
        return call<void *>("dwfl_addrmodule", session_, address);
    }

    // libdw's own search for a separate debug file may ask a server on the network.
    static int find_no_debug_file() noexcept { return -1; }

    struct {
        void *find_elf = nullptr;
        int (*find_debuginfo)() = find_no_debug_file;
        void *section_address = nullptr;
        char **debuginfo_path = nullptr;
    } callbacks_;
    Handle<void *, dlclose> library_{dlopen("libdw.so.1", RTLD_NOW | RTLD_LOCAL)};
    void *session_ = nullptr;
    std::set<std::string> listed_;
};

std::string Symbol::name() const
{
    if (!file.empty()) {
        return text(file, ":", line);
    }
    const std::string address = text(module, "+", Hex{offset});
    return function.empty() ? address : text(function, " (", address, ")");
}

Symbols::Symbols() = default;
Symbols::~Symbols() = default;

Symbol Symbols::look_up(std::uintptr_t address)
{
    if (libdw_ == nullptr) {
        libdw_ = std::make_unique<Libdw>();
    }
    Symbol symbol = ask_loader(address);
    libdw_->complete(address, symbol);
    return symbol;
}

std::string module_of(std::uintptr_t address)
{
    return ask_loader(address).module;
}

} // namespace nbx::osc::check
