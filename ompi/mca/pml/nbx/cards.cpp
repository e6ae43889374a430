// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/pml/nbx/cards.hpp"

#include "ompi/mca/pml/nbx/glue/services.h"
#include "opal/mca/common/nbx/wording.hpp"

#include <cstdlib>

namespace nbx::pml {
namespace {

constexpr const char *card_key = "pml.nbx";

// PMIx cannot tell a missing card on another host from a slow one.
int patience_seconds(nbx_process_name_t process) noexcept
{
    if (!nbx_job_has_exchanged_cards()) {
        return NBX_LATEST_START_SECONDS;
    }
    return nbx_is_in_own_job(process) && nbx_is_on_this_host(process) ? 0 : 10;
}

std::optional<Blob> read(const char *key, nbx_process_name_t process)
{
    std::size_t size = 0;
    const Handle<void *, std::free> bytes{nbx_long_card_read(key, process, patience_seconds(process), &size)};
    const auto *start = static_cast<const std::byte *>(bytes.get());
    return bytes != nullptr ? std::optional{Blob{start, start + size}} : std::nullopt;
}

Reason other_pml(const std::string &name)
{
    return {Cause::pml_mismatch, "comparing the ranks' choices of pml",
            text("it has ", name, ", where another rank has pml/nbx")};
}

// Spares the wait for a card that is not there.
std::optional<Reason> check_published_choice(nbx_process_name_t process)
{
    if (rank_in_job(process) != 0 && !(nbx_modex_is_direct() && nbx_is_in_own_job(process))) {
        return std::nullopt;
    }
    const Blob choice = read(NBX_PML_CHOICE_KEY, process).value_or(Blob{});
    const std::string name{reinterpret_cast<const char *>(choice.data()),
                           choice.empty() ? 0 : choice.size() - 1};
    return name.empty() || name == "nbx" ? std::nullopt : std::optional{other_pml("pml/" + name)};
}

} // namespace

std::optional<Reason> publish_card(const Result<std::shared_ptr<Runtime>> &runtime)
{
    Packer packer;
    packer(std::uint32_t{NBX_PML_WIRE_VERSION});
    packer(pack_grievance(nbx_host_name(), runtime ? std::nullopt : std::optional{runtime.reason()}));
    packer(runtime ? (*runtime)->self().pack() : Blob{});
    const Blob card = packer.take();
    if (nbx_long_card_publish(card_key, card.data(), card.size())) {
        return std::nullopt;
    }
    return Reason{Cause::system_failed, "publishing this rank's address", "PMIx refused it"};
}

Result<Card> read_card(nbx_process_name_t process)
{
    if (auto mismatch = check_published_choice(process)) {
        return *mismatch;
    }
    const auto packed = read(card_key, process);
    if (!packed) {
        return other_pml("another pml");
    }
    Unpacker unpacker{*packed};
    std::uint32_t version = 0;
    unpacker(version);
    if (version != NBX_PML_WIRE_VERSION) {
        return Reason{
            Cause::wire_mismatch, "comparing versions of pml/nbx",
            text("its wire version is ", version, ", where another rank's is ", int{NBX_PML_WIRE_VERSION})};
    }
    Card card;
    Blob introduction;
    unpacker(card.grievance);
    unpacker(introduction);
    card.introduction = Introduction::unpack(introduction);
    return card;
}

} // namespace nbx::pml
