#include "fast_path/stepper.hpp"

#ifdef __x86_64__

#include <link.h>
#include <ucontext.h>

#include <csignal>
#include <cstdint>
#include <span>
#include <vector>

namespace nbx::test {
namespace {

struct Range {
    std::uintptr_t begin;
    std::uintptr_t end;
};

struct Trace {
    std::string_view file_name_part;
    std::vector<Range> code;
    Instructions seen;
};

Trace *current = nullptr; // a signal handler has no argument

int add_code_of_file(dl_phdr_info *file, std::size_t /*size*/, void *data)
{
    Trace &trace = *static_cast<Trace *>(data);
    const std::string_view path = file->dlpi_name;
    const std::string_view name = path.substr(path.rfind('/') + 1);
    if (trace.file_name_part.empty() ? !name.empty()
                                     : name.find(trace.file_name_part) == std::string_view::npos) {
        return 0;
    }
    for (const auto &segment : std::span{file->dlpi_phdr, file->dlpi_phnum}) {
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0) {
            const std::uintptr_t begin = file->dlpi_addr + segment.p_vaddr;
            trace.code.push_back({begin, begin + segment.p_memsz});
        }
    }
    return 0;
}

bool is_atomic(const unsigned char *instruction)
{
    constexpr unsigned char lock_prefix = 0xf0;
    constexpr std::string_view other_prefixes = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf2\xf3";
    const auto is_rex = [](unsigned char byte) { return (byte & 0xf0U) == 0x40; };
    while (other_prefixes.find(static_cast<char>(*instruction)) != std::string_view::npos ||
           is_rex(*instruction)) {
        ++instruction;
    }
    const bool is_exchange = *instruction == 0x86 || *instruction == 0x87;
    return *instruction == lock_prefix || (is_exchange && instruction[1] < 0xc0); // from 0xc0: two registers
}

void on_step(int /*signal*/, siginfo_t * /*info*/, void *context)
{
    const auto next =
        static_cast<std::uintptr_t>(static_cast<ucontext_t *>(context)->uc_mcontext.gregs[REG_RIP]);
    for (const Range &range : current->code) {
        if (next >= range.begin && next < range.end) {
            ++current->seen.executed;
            current->seen.atomic += is_atomic(reinterpret_cast<const unsigned char *>(next)) ? 1 : 0;
        }
    }
}

// A function of its own, so that the push cannot land on a caller's red zone.
[[gnu::noinline]] void toggle_trap_flag()
{
    asm volatile("pushfq; xorq $0x100, (%%rsp); popfq" ::: "memory", "cc");
}

} // namespace

Instructions instructions_during(std::string_view file_name_part, const std::function<void()> &action)
{
    Trace trace{file_name_part, {}, {}};
    dl_iterate_phdr(add_code_of_file, &trace);
    current = &trace;

    struct sigaction stepping {};
    struct sigaction previous {};
    stepping.sa_sigaction = on_step;
    stepping.sa_flags = SA_SIGINFO;
    sigaction(SIGTRAP, &stepping, &previous);
    toggle_trap_flag();
    action();
    toggle_trap_flag();
    sigaction(SIGTRAP, &previous, nullptr);
    current = nullptr;
    return trace.seen;
}

} // namespace nbx::test

#else

nbx::test::Instructions nbx::test::instructions_during(std::string_view, const std::function<void()> &)
{
    return {};
}

#endif
