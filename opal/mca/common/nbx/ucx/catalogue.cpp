// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/ucx/catalogue.hpp"

#include "opal/mca/common/nbx/ucx/log.hpp"

#include <algorithm>
#include <array>

#include <unistd.h>

#include <ucs/config/global_opts.h>
#include <uct/api/uct.h>
extern "C" {
#include <ucs/config/parser.h>
}

namespace nbx {
namespace {

using Domain = Handle<uct_md_h, uct_md_close>;

void add_transports(uct_component_h component, const char *domain_name, std::vector<Transport> &transports)
{
    uct_md_config_t *settings = nullptr;
    if (uct_md_config_read(component, nullptr, nullptr, &settings) != UCS_OK) {
        return;
    }
    const Handle<void *, uct_config_release> config{settings};
    uct_md_h opened = nullptr;
    if (uct_md_open(component, domain_name, settings, &opened) != UCS_OK) {
        return;
    }
    const Domain domain{opened};
    uct_tl_resource_desc_t *resources = nullptr;
    unsigned count = 0;
    if (uct_md_query_tl_resources(opened, &resources, &count) != UCS_OK) {
        return;
    }
    const Handle<uct_tl_resource_desc_t *, uct_release_tl_resource_list> owner{resources};
    for (const uct_tl_resource_desc_t &resource : std::span{resources, count}) {
        transports.push_back({resource.tl_name, resource.dev_name});
    }
}

std::vector<uct_md_resource_desc_t> domains_of(uct_component_h component)
{
    uct_component_attr_t attributes{};
    attributes.field_mask = UCT_COMPONENT_ATTR_FIELD_MD_RESOURCE_COUNT;
    if (uct_component_query(component, &attributes) != UCS_OK) {
        return {};
    }
    std::vector<uct_md_resource_desc_t> domains(attributes.md_resource_count);
    attributes.field_mask = UCT_COMPONENT_ATTR_FIELD_MD_RESOURCES;
    attributes.md_resources = domains.data();
    if (uct_component_query(component, &attributes) != UCS_OK) {
        return {};
    }
    return domains;
}

// Asking for the components also loads the modules, which bring their own settings.
std::vector<uct_component_h> load_components()
{
    uct_component_h *components = nullptr;
    unsigned count = 0;
    if (uct_query_components(&components, &count) != UCS_OK) {
        return {};
    }
    const Handle<uct_component_h *, uct_release_component_list> owner{components};
    return {components, components + count};
}

// Null if no component has this name, or its settings are malformed.
Result<Domain> open_domain_called(const char *name, const LogCapture &log)
{
    uct_component_h *components = nullptr;
    unsigned count = 0;
    ucs_status_t status = uct_query_components(&components, &count);
    const Handle<uct_component_h *, uct_release_component_list> owner{components};
    uct_md_h opened = nullptr;
    for (unsigned i = 0; status == UCS_OK && opened == nullptr && i < count; ++i) {
        uct_component_attr_t attributes{};
        attributes.field_mask = UCT_COMPONENT_ATTR_FIELD_NAME;
        status = uct_component_query(components[i], &attributes);
        uct_md_config_t *settings = nullptr;
        if (status == UCS_OK && std::string_view{attributes.name} == name &&
            uct_md_config_read(components[i], nullptr, nullptr, &settings) == UCS_OK) {
            const Handle<void *, uct_config_release> config{settings};
            status = uct_md_open(components[i], name, settings, &opened);
        }
    }
    if (status != UCS_OK) {
        return log.failure(Cause::ucx_failed, std::string{"reading UCX's settings for "} + name, status);
    }
    return Domain{opened};
}

// Reads every table of settings from the variables that start with `prefix`, and prints what `flags` ask.
std::string read_all_tables(const char *prefix, int flags)
{
    // Newer releases take a filter as a fifth argument. nbx may run on a newer UCX than it was built with, so
    // it always passes one, which C's calling conventions let the older ones ignore.
    using Print = void (*)(std::FILE *, const char *, int, ucs_list_link_t *, const char *);
    const volatile auto untyped = reinterpret_cast<void (*)()>(ucs_config_parser_print_all_opts);
    const auto print = reinterpret_cast<Print>(untyped);
    load_components();
    auto printed = printed_by("reading UCX's tables", [&](std::FILE *stream) {
        print(stream, prefix, flags, &ucs_config_global_list, nullptr);
    });
    return printed ? std::move(*printed) : std::string{};
}

} // namespace

UcxVersion loaded_ucx_version() noexcept
{
    unsigned major = 0;
    unsigned minor = 0;
    unsigned release = 0;
    ucp_get_version(&major, &minor, &release);
    return {major, minor, release};
}

std::vector<Transport> transports_of_host()
{
    const LogCapture silence;
    std::vector<Transport> transports;
    for (uct_component_h component : load_components()) {
        for (const uct_md_resource_desc_t &domain : domains_of(component)) {
            add_transports(component, domain.md_name, transports);
        }
    }
    return transports;
}

bool kernel_has_device(const std::string &name)
{
    const std::size_t colon = name.find(':');
    const std::string path = colon == std::string::npos ? "/sys/class/net/" + name
                                                        : "/sys/class/infiniband/" + name.substr(0, colon) +
                                                              "/ports/" + name.substr(colon + 1);
    return !name.ends_with(':') && access(path.c_str(), F_OK) == 0;
}

Names parse_setting_names(std::string_view printed, std::string_view prefix)
{
    Names names;
    for (const std::string &word : items_of(printed)) {
        if (word.starts_with(prefix)) {
            names.push_back(word.substr(prefix.size(), word.find('=') - prefix.size()));
        }
    }
    std::sort(names.begin(), names.end());
    names.erase(std::unique(names.begin(), names.end()), names.end());
    return names;
}

// No variable has this prefix, so no bad value makes UCX skip a table. Only its docs name inherited settings.
Names setting_names()
{
    const LogCapture silence;
    constexpr const char *prefix = "NBXNAME_";
    return parse_setting_names(
        read_all_tables(prefix, UCS_CONFIG_PRINT_CONFIG | UCS_CONFIG_PRINT_DOC | UCS_CONFIG_PRINT_HIDDEN),
        prefix);
}

Result<Names> values_in_effect(const char *transport, const Names &fields)
{
    const LogCapture log;
    const auto domain = open_domain_called(transport, log);
    if (!domain) {
        return domain.reason();
    }
    uct_iface_config_t *settings = nullptr;
    if (*domain == nullptr ||
        uct_md_iface_config_read(domain->get(), transport, nullptr, nullptr, &settings) != UCS_OK) {
        return Names{};
    }
    const Handle<void *, uct_config_release> config{settings};
    Names values;
    for (const std::string &field : fields) {
        std::array<char, 64> value{};
        uct_config_get(settings, field.c_str(), value.data(), value.size());
        values.emplace_back(value.data());
    }
    return values;
}

Result<ConfigHandle> read_ucp_settings()
{
    const LogCapture log;
    ucp_config_t *settings = nullptr;
    if (const ucs_status_t status = ucp_config_read("MPI", nullptr, &settings); status != UCS_OK) {
        return log.failure(status == UCS_ERR_INVALID_PARAM ? Cause::bad_setting : Cause::ucx_failed,
                           "reading UCX's settings", status);
    }
    return ConfigHandle{settings};
}

Result<std::string> value_in(const ucp_config_t *config, const std::string &field)
{
    auto printed = printed_by("reading UCX's settings", [&](std::FILE *stream) {
        ucp_config_print(config, stream, nullptr, UCS_CONFIG_PRINT_CONFIG);
    });
    if (!printed) {
        return printed;
    }
    const std::string label = "UCX_" + field + "=";
    const std::size_t found = printed->find(label);
    if (found == std::string::npos) {
        return std::string{};
    }
    const std::size_t start = found + label.size();
    return printed->substr(start, printed->find('\n', start) - start);
}

void set_if_global(const std::string &name, const std::string &value)
{
    const LogCapture silence;
    ucs_global_opts_set_value(name.c_str(), value.c_str());
}

std::optional<Rejection> parse_rejection(const std::string &line)
{
    constexpr std::string_view opening = "Invalid value for ";
    constexpr std::string_view before_value = ": '";
    constexpr std::string_view before_syntax = "'. Expected: ";
    const std::size_t field_end = line.find(before_value);
    const std::size_t value_end = line.rfind(before_syntax);
    const std::size_t value_start = field_end + before_value.size();
    if (!line.starts_with(opening) || field_end == std::string::npos || value_end == std::string::npos ||
        value_end < value_start) {
        return std::nullopt;
    }
    return Rejection{line.substr(opening.size(), field_end - opening.size()),
                     line.substr(value_start, value_end - value_start),
                     line.substr(value_end + before_syntax.size()), line};
}

std::vector<Rejection> rejected_values()
{
    const LogCapture log;
    read_all_tables("MPI_UCX_", 0);
    std::vector<Rejection> rejections;
    for (const std::string &line : log.lines()) {
        if (auto rejection = parse_rejection(line)) {
            rejections.push_back(std::move(*rejection));
        }
    }
    return rejections;
}

} // namespace nbx
