// SPDX-License-Identifier: BSD-3-Clause
#include "test/unit/loopback.hpp"

#include "test/unit/process.hpp"

#include <cstdlib>

// What pml/nbx's engine asks of its glue. No buffer here has a convertor, or is on a device.
nbx_pml_counters_t nbx_pml_counters[NBX_PML_MAX_WORKERS];

nbx_process_name_t nbx_remote_process(ompi_communicator_t * /*comm*/, int /*rank*/)
{
    return nbx::test::started_runtime()->self().name;
}

bool nbx_pml_may_reopen_requests()
{
    return true;
}

void nbx_pml_copy_with_device(void * /*to*/, const void * /*from*/, size_t /*bytes*/)
{
    std::abort();
}

size_t nbx_convertor_pack(opal_convertor_t * /*convertor*/, void * /*to*/, size_t /*limit*/)
{
    std::abort();
}

void nbx_convertor_unpack(opal_convertor_t * /*convertor*/, const void * /*from*/, size_t /*bytes*/)
{
    std::abort();
}

namespace nbx::pml::test {
namespace {

Runtime &runtime()
{
    return *nbx::test::started_runtime();
}

const Peer *self(nbx_process_name_t /*any*/, Bytes /*address*/)
{
    return runtime().find_peer(runtime().self().name);
}

} // namespace

Loopback::Loopback(const Thresholds &thresholds, std::size_t max_buffered)
    : engine_{runtime(), *runtime().workers().front(), thresholds,
              std::make_shared<Budget>(max_buffered, ranks, 1), self},
      locked_{engine_.worker()}, communicator_{&engine_.add(nullptr, {}, 0, ranks)}
{
    if (const auto failure = engine_.start(runtime().heap())) {
        throw std::runtime_error{failure->words};
    }
    communicator_->set_connection(0, engine_.connection_to(*self(0, {}), 0));
}

Loopback::~Loopback()
{
    settle();
    engine_.stop();
}

void Loopback::send(int source, Operation &send)
{
    send.is_send = true;
    communicator_->connection(0)->send({communicator_->context, source, send.tag}, send, false);
}

void Loopback::settle() noexcept
{
    while (engine_.worker().poll() != 0) {
    }
}

} // namespace nbx::pml::test
