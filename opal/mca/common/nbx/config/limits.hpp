// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/report/reason.hpp"

#include <cstdint>
#include <optional>
#include <span>

namespace nbx {

enum class Limit : std::uint8_t { open_files, locked_memory, file_size, address_space };

// In files or bytes; nothing if there is no limit.
std::optional<std::uint64_t> limit_on(Limit limit) noexcept;
// As a shell would set it: "ulimit -n 1024".
std::string name_limit(Limit limit);

std::size_t page_size() noexcept;
// Memory and swap, within the process's control group.
std::uint64_t memory_capacity();
std::optional<std::uint64_t> free_bytes_in_dev_shm() noexcept;
// Whether UCX's posix transport would lack room for that many workers on this host.
bool is_dev_shm_small(std::size_t workers) noexcept;

// Whether an error text, from the system or from UCX, says that file descriptors have run out.
bool mentions_no_descriptors(std::string_view words) noexcept;
// If a failure's text points to a system limit, makes that limit the failure's cause and setting.
Reason blame_limit(Reason reason);
// The reason for a failed system call, from errno.
Reason system_failure(std::string step);
// Like blame_limit, for a failure to create a worker with the posix transport. `workers` counts the host's.
Reason blame_dev_shm(Reason reason, std::size_t workers);

// When descriptors are short, UCX silently drops transports or fails later, so nbx checks beforehand.
std::optional<Reason> check_spare_descriptors(unsigned needed);

// Whether all of this memory is mapped, and may be written. It reads the list of all mappings, so it is slow.
bool is_writable(std::uintptr_t start, std::uint64_t size);

// Whether this process and those may use process_vm_readv on each other, as UCX's cma transport does.
// Containers often forbid it.
bool may_attach(std::span<const std::int32_t> pids);
// The same for processes whose ids are not known, judged from this one.
bool may_likely_attach();
// With Yama's ptrace_scope 1 a process must consent to cross-memory attach. UCX does that as it starts, and
// so mostly does Open MPI's shared-memory transport. This says that nothing has done so in that process.
bool needs_ucx_to_attach(std::int32_t pid);

} // namespace nbx
