/* SPDX-License-Identifier: BSD-3-Clause */
/* Shows the checker every message, by putting a function table in front of the pml's, as pml/monitoring does.
 * It works with any pml. */
#include "ompi/mca/osc/nbx/glue/tools.h"

#include "ompi/communicator/communicator.h"
#include "ompi/mca/coll/base/base.h"
#include "ompi/mca/osc/nbx/glue/services.h"
#include "ompi/mca/pml/pml.h"
#include "ompi/message/message.h"
#include "opal/class/opal_hash_table.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static mca_pml_base_module_t real;

/* The arguments of a send or a receive that matter to us. */
typedef struct {
    ompi_communicator_t *comm;
    int rank;
    int tag;
    bool is_send;
    bool is_synchronous;
} envelope_t;

/* Collectives have negative tags. No program can rely on the order that their synchronous sends add, and we
 * see that order only roughly. */
static envelope_t sending(ompi_communicator_t *comm, int rank, int tag, mca_pml_base_send_mode_t mode)
{
    return (envelope_t){comm, rank, tag, true, mode == MCA_PML_BASE_SEND_SYNCHRONOUS && tag >= 0};
}

static uint64_t context_of(const ompi_communicator_t *comm)
{
#if NBX_HAVE_SESSIONS
    return comm->c_contextid.cid_base * 0x9e3779b97f4a7c15U + comm->c_contextid.cid_sub.u64;
#else
    return comm->c_contextid;
#endif
}

static nbx_message_t message_of(ompi_communicator_t *comm, int rank, int tag)
{
    const opal_process_name_t peer =
        rank >= 0 ? ompi_group_get_proc_name(comm->c_remote_group, rank) : OPAL_PROC_MY_NAME;
    return (nbx_message_t){nbx_process_name(peer.jobid, peer.vpid), context_of(comm), tag};
}

/* Returns what `after` needs: a receive's posting, or the process that a synchronous send goes to. */
static uint64_t before(const envelope_t *envelope)
{
    const nbx_message_t message = message_of(envelope->comm, envelope->rank, envelope->tag);
    if (!envelope->is_send) {
        return nbx_observe_posting(&message, envelope->rank == MPI_ANY_SOURCE, envelope->comm);
    }
    nbx_observe_send(&message);
    return envelope->is_synchronous ? message.peer : 0;
}

static void after_receive(uint64_t posting, ompi_communicator_t *comm, const ompi_status_public_t *status)
{
    if (comm == NULL || status->_cancelled || status->MPI_SOURCE < 0) {
        nbx_observe_match(posting, NULL);
    } else {
        const nbx_message_t message = message_of(comm, status->MPI_SOURCE, status->MPI_TAG);
        nbx_observe_match(posting, &message);
    }
}

static int on_received(ompi_request_t *request)
{
    const uint64_t posting = (uintptr_t)request->req_complete_cb_data;
    after_receive(posting, nbx_communicator_of_posting(posting), &request->req_status);
    return 0;
}

static int on_sent(ompi_request_t *request)
{
    if (request->req_status._cancelled) {
        nbx_observe_cancelled_send();
    } else if (request->req_complete_cb_data != NULL) {
        nbx_observe_synchronous_end((uintptr_t)request->req_complete_cb_data);
    }
    return 0;
}

/* A pml may give all sends that are complete at once the same request, which we must not change. */
static int after(const envelope_t *envelope, uint64_t token, int error, ompi_request_t *const *request)
{
    if (error != OMPI_SUCCESS && !envelope->is_send) {
        nbx_observe_match(token, NULL);
    } else if (error == OMPI_SUCCESS && (token != 0 || !REQUEST_COMPLETE(*request))) {
        ompi_request_set_callback(*request, envelope->is_send ? on_sent : on_received,
                                  (void *)(uintptr_t)token);
    }
    return error;
}

static int send_observed(const void *buffer, size_t count, ompi_datatype_t *type, int rank, int tag,
                         mca_pml_base_send_mode_t mode, ompi_communicator_t *comm)
{
    const envelope_t envelope = sending(comm, rank, tag, mode);
    const uint64_t receiver = before(&envelope);
    const int error = real.pml_send(buffer, count, type, rank, tag, mode, comm);
    if (envelope.is_synchronous) {
        nbx_observe_synchronous_end(receiver);
    }
    return error;
}

static int isend(const void *buffer, size_t count, ompi_datatype_t *type, int rank, int tag,
                 mca_pml_base_send_mode_t mode, ompi_communicator_t *comm, ompi_request_t **request)
{
    const envelope_t envelope = sending(comm, rank, tag, mode);
    const uint64_t token = before(&envelope);
    return after(&envelope, token, real.pml_isend(buffer, count, type, rank, tag, mode, comm, request),
                 request);
}

static int recv_observed(void *buffer, size_t count, ompi_datatype_t *type, int rank, int tag,
                         ompi_communicator_t *comm, ompi_status_public_t *status)
{
    ompi_status_public_t ours = ompi_status_empty;
    status = status != MPI_STATUS_IGNORE ? status : &ours;
    const uint64_t posting = before(&(envelope_t){comm, rank, tag, false, false});
    const int error = real.pml_recv(buffer, count, type, rank, tag, comm, status);
    after_receive(posting, error == OMPI_SUCCESS || error == MPI_ERR_TRUNCATE ? comm : NULL, status);
    return error;
}

static int irecv(void *buffer, size_t count, ompi_datatype_t *type, int rank, int tag,
                 ompi_communicator_t *comm, ompi_request_t **request)
{
    const envelope_t envelope = {comm, rank, tag, false, false};
    const uint64_t token = before(&envelope);
    return after(&envelope, token, real.pml_irecv(buffer, count, type, rank, tag, comm, request), request);
}

/* Probes. A matched probe takes its message. But it, or the receive that follows, can end a synchronous send
 * as a posted receive does. */

static void before_matching(ompi_communicator_t *comm, int rank)
{
    nbx_observe_match(before(&(envelope_t){comm, rank, MPI_ANY_TAG, false, false}), NULL);
}

static int after_probe(int error, const int *matched, ompi_communicator_t *comm,
                       const ompi_status_public_t *status, bool takes_message)
{
    if (error == OMPI_SUCCESS && (matched == NULL || *matched != 0)) {
        const nbx_message_t message = message_of(comm, status->MPI_SOURCE, status->MPI_TAG);
        nbx_observe_probe(&message, takes_message);
    }
    return error;
}

static int probe(int rank, int tag, ompi_communicator_t *comm, ompi_status_public_t *status)
{
    ompi_status_public_t ours;
    status = status != MPI_STATUS_IGNORE ? status : &ours;
    return after_probe(real.pml_probe(rank, tag, comm, status), NULL, comm, status, false);
}

static int iprobe(int rank, int tag, ompi_communicator_t *comm, int *matched, ompi_status_public_t *status)
{
    ompi_status_public_t ours;
    status = status != MPI_STATUS_IGNORE ? status : &ours;
    return after_probe(real.pml_iprobe(rank, tag, comm, matched, status), matched, comm, status, false);
}

static int mprobe(int rank, int tag, ompi_communicator_t *comm, struct ompi_message_t **message,
                  ompi_status_public_t *status)
{
    ompi_status_public_t ours;
    status = status != MPI_STATUS_IGNORE ? status : &ours;
    before_matching(comm, rank);
    return after_probe(real.pml_mprobe(rank, tag, comm, message, status), NULL, comm, status, true);
}

static int improbe(int rank, int tag, ompi_communicator_t *comm, int *matched,
                   struct ompi_message_t **message, ompi_status_public_t *status)
{
    ompi_status_public_t ours;
    status = status != MPI_STATUS_IGNORE ? status : &ours;
    before_matching(comm, rank);
    return after_probe(real.pml_improbe(rank, tag, comm, matched, message, status), matched, comm, status,
                       true);
}

static int mrecv(void *buffer, size_t count, ompi_datatype_t *type, ompi_message_t **message,
                 ompi_status_public_t *status)
{
    before_matching((*message)->comm, (*message)->peer);
    return real.pml_mrecv(buffer, count, type, message, status);
}

static int imrecv(void *buffer, size_t count, ompi_datatype_t *type, ompi_message_t **message,
                  ompi_request_t **request)
{
    before_matching((*message)->comm, (*message)->peer);
    return real.pml_imrecv(buffer, count, type, message, request);
}

/* Persistent requests. MPI_Start calls the request's own function, so each gets ours. A pml keeps its
 * requests in pools, and an entry here stays until its request is made persistent again. */

typedef struct {
    envelope_t envelope;
    ompi_request_start_fn_t start;
} persistent_t;

static opal_hash_table_t persistents;
static pthread_mutex_t persistents_mutex = PTHREAD_MUTEX_INITIALIZER;

static persistent_t *persistent_for(const ompi_request_t *request)
{
    void *entry = NULL;
    pthread_mutex_lock(&persistents_mutex);
    if (opal_hash_table_get_value_uint64(&persistents, (uintptr_t)request, &entry) != OPAL_SUCCESS) {
        entry = calloc(1, sizeof(persistent_t));
        if (entry == NULL ||
            opal_hash_table_set_value_uint64(&persistents, (uintptr_t)request, entry) != OPAL_SUCCESS) {
            nbx_abort_for_lack_of_memory();
        }
    }
    pthread_mutex_unlock(&persistents_mutex);
    return entry;
}

static int start(size_t count, ompi_request_t **requests);

static int watch_persistent(int error, envelope_t envelope, ompi_request_t *const *request)
{
    if (error == OMPI_SUCCESS) {
        persistent_t *persistent = persistent_for(*request);
        persistent->envelope = envelope;
        persistent->start = (*request)->req_start != start ? (*request)->req_start : persistent->start;
        (*request)->req_start = start;
    }
    return error;
}

/* ob1 may put a new request in the place of one that it still uses. */
static int start(size_t count, ompi_request_t **requests)
{
    int error = OMPI_SUCCESS;
    for (ompi_request_t **request = requests; request != requests + count && error == OMPI_SUCCESS;
         ++request) {
        const persistent_t persistent = *persistent_for(*request);
        const uint64_t token = before(&persistent.envelope);
        error = watch_persistent(persistent.start(1, request), persistent.envelope, request);
        after(&persistent.envelope, token, error, request);
    }
    return error;
}

static int isend_init(const void *buffer, size_t count, ompi_datatype_t *type, int rank, int tag,
                      mca_pml_base_send_mode_t mode, ompi_communicator_t *comm, ompi_request_t **request)
{
    return watch_persistent(real.pml_isend_init(buffer, count, type, rank, tag, mode, comm, request),
                            sending(comm, rank, tag, mode), request);
}

static int irecv_init(void *buffer, size_t count, ompi_datatype_t *type, int rank, int tag,
                      ompi_communicator_t *comm, ompi_request_t **request)
{
    return watch_persistent(real.pml_irecv_init(buffer, count, type, rank, tag, comm, request),
                            (envelope_t){comm, rank, tag, false, false}, request);
}

/* Open MPI's own code starts requests through the pml's table. */
static int start_any(size_t count, ompi_request_t **requests)
{
    int error = OMPI_SUCCESS;
    for (size_t i = 0; i < count && error == OMPI_SUCCESS; ++i) {
        const bool is_watched = requests[i] != NULL && requests[i]->req_start == start;
        error = is_watched ? start(1, &requests[i]) : real.pml_start(1, &requests[i]);
    }
    return error;
}

/* Collectives. Components such as sm, hcoll and ucc bypass the pml, and adapt needs the requests' callbacks
 * for itself. So all but these decline, and basic or tuned takes their place. */
static bool is_made_of_messages(const char *component)
{
    /* coll/adapt goes on in callbacks of its requests, which we do not see. */
    return nbx_coll_uses_pml(component) && strcmp(component, "adapt") != 0;
}

static mca_coll_base_module_t *decline(ompi_communicator_t *comm, int *priority)
{
    (void)comm;
    *priority = -1;
    return NULL;
}

/* The framework gets changed copies, since some components are in read-only memory. */
static void turn_off_other_collectives(void)
{
    static mca_coll_base_component_t copies[32]; /* Open MPI has about twenty in all */
    mca_coll_base_component_t *copy = copies;
    mca_base_component_list_item_t *item = NULL;
    OPAL_LIST_FOREACH(item, &ompi_coll_base_framework.framework_components, mca_base_component_list_item_t)
    {
        if (!is_made_of_messages(item->cli_component->mca_component_name) &&
            copy != copies + sizeof copies / sizeof *copies) {
            *copy = *(const mca_coll_base_component_t *)item->cli_component;
            copy->collm_comm_query = decline;
            item->cli_component = &copy++->collm_version;
        }
    }
}

void nbx_wrap_messages(void)
{
    turn_off_other_collectives();
    OBJ_CONSTRUCT(&persistents, opal_hash_table_t);
    opal_hash_table_init(&persistents, 64);

    real = mca_pml;
    mca_pml.pml_send = send_observed;
    mca_pml.pml_isend = isend;
    mca_pml.pml_isend_init = isend_init;
    mca_pml.pml_recv = recv_observed;
    mca_pml.pml_irecv = irecv;
    mca_pml.pml_irecv_init = irecv_init;
    mca_pml.pml_start = start_any;
    mca_pml.pml_probe = probe;
    mca_pml.pml_iprobe = iprobe;
    mca_pml.pml_mprobe = mprobe;
    mca_pml.pml_improbe = improbe;
    mca_pml.pml_mrecv = mrecv;
    mca_pml.pml_imrecv = imrecv;
}
