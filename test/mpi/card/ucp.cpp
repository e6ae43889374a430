// A stand-in for an mlx5 card, preloaded over UCP. It takes over remote keys, puts, gets, atomics and
// flushes, and leaves active messages to UCX. libucp calls some of these functions itself, with keys and
// requests of its own, and those calls go on to the real ones.
#include "card/controls.hpp"
#include "card/queue.hpp"
#include "harness/libucp.hpp"

#include <algorithm>
#include <cstring>
#include <list>

#define REAL(name)                                                                                           \
    ([] {                                                                                                    \
        static auto *const real = nbx::test::in_libucp<decltype(name)>(#name);                               \
        return real;                                                                                         \
    }())

using namespace nbx::test::card;

namespace {

using Kind = Operation::Kind;

// The keys behind one kind of handle.
class KeyTable {
public:
    void add(const void *handle, const Key &key)
    {
        const std::lock_guard guard{mutex_};
        keys_[handle] = key;
    }
    std::optional<Key> find(const void *handle)
    {
        const std::lock_guard guard{mutex_};
        const auto found = keys_.find(handle);
        return found != keys_.end() ? std::optional{found->second} : std::nullopt;
    }
    std::optional<Key> remove(const void *handle)
    {
        const std::lock_guard guard{mutex_};
        const auto entry = keys_.extract(handle);
        return entry ? std::optional{entry.mapped()} : std::nullopt;
    }

private:
    std::mutex mutex_;
    std::map<const void *, Key> keys_;
};

// UCX's registration cache gives one handle to all who map the same memory. Its keys last until the last of
// them has unmapped it.
class Registrations {
public:
    void add(ucp_mem_h handle, const Key &key)
    {
        const std::lock_guard guard{mutex_};
        by_handle_[handle].keys.push_back(key);
        ++by_handle_[handle].users;
    }

    std::optional<Key> newest_key(ucp_mem_h handle)
    {
        const std::lock_guard guard{mutex_};
        const auto found = by_handle_.find(handle);
        return found != by_handle_.end() ? std::optional{found->second.keys.back()} : std::nullopt;
    }

    void remove(ucp_mem_h handle)
    {
        const std::lock_guard guard{mutex_};
        if (const auto found = by_handle_.find(handle);
            found != by_handle_.end() && --found->second.users == 0) {
            std::for_each(found->second.keys.begin(), found->second.keys.end(), deregister);
            by_handle_.erase(found);
        }
    }

private:
    struct Mapped {
        std::vector<Key> keys;
        int users = 0;
    };

    std::mutex mutex_;
    std::map<ucp_mem_h, Mapped> by_handle_;
};

struct Handler {
    ucp_am_recv_callback_t callback;
    void *argument;
};

struct Card {
    Queue queue;
    Registrations registered;
    KeyTable packed;
    KeyTable unpacked;
    std::mutex handlers_mutex;
    std::list<Handler> handlers;
};

// Never destroyed, because threads use it until the process ends.
Card &card()
{
    static auto &only = *new Card;
    return only;
}

Access access_to(std::uint64_t address, std::size_t size, ucp_rkey_h handle)
{
    const auto key = card().unpacked.find(handle);
    if (!key) {
        die("an operation has a key that was destroyed, or never unpacked");
    }
    return {*key, address, size};
}

Callback callback_of(const ucp_request_param_t *parameters)
{
    if ((parameters->op_attr_mask & UCP_OP_ATTR_FIELD_CALLBACK) == 0) {
        return {};
    }
    void *argument =
        (parameters->op_attr_mask & UCP_OP_ATTR_FIELD_USER_DATA) != 0 ? parameters->user_data : nullptr;
    return [callback = parameters->cb.send, argument](void *request) { callback(request, UCS_OK, argument); };
}

Callback callback_of(ucp_send_callback_t callback)
{
    return callback == nullptr ? Callback{} : [callback](void *request) { callback(request, UCS_OK); };
}

void *put(ucp_ep_h endpoint, const void *source, const Access &access, std::optional<Callback> callback)
{
    return card().queue.submit({.kind = Kind::put, .endpoint = endpoint, .access = access, .source = source},
                               std::move(callback));
}

void *get(ucp_ep_h endpoint, void *result, const Access &access, std::optional<Callback> callback)
{
    return card().queue.submit({.kind = Kind::get, .endpoint = endpoint, .access = access, .result = result},
                               std::move(callback));
}

void *atomic(ucp_ep_h endpoint, ucp_atomic_op_t opcode, const void *operand, void *result,
             const Access &access, const Callback &callback)
{
    if ((access.size != 4 && access.size != 8) || access.address % access.size != 0) {
        die("an atomic is not on an aligned word of 4 or 8 bytes");
    }
    Operation operation{
        .kind = Kind::atomic, .endpoint = endpoint, .access = access, .result = result, .opcode = opcode};
    std::memcpy(&operation.operand, operand, access.size);
    if (opcode == UCP_ATOMIC_OP_CSWAP && result != nullptr) {
        std::memcpy(&operation.replacement, result, access.size);
    }
    return card().queue.submit(std::move(operation), callback);
}

ucs_status_t run_handler(void *handler, const void *header, std::size_t header_size, void *data,
                         std::size_t size, const ucp_am_recv_param_t *attributes)
{
    count_handler_run();
    card().queue.note_message_received();
    const auto [callback, argument] = *static_cast<Handler *>(handler);
    return callback(argument, header, header_size, data, size, attributes);
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): UCX's names change between versions
extern "C" {

void nbx_card_start_count()
{
    card().queue.start_count();
}

std::uint64_t nbx_card_round_trips()
{
    return card().queue.round_trips();
}

std::uint64_t nbx_card_handler_runs(pid_t process)
{
    return handler_runs(process);
}

// nbx and osc/ucx both learn the transports from this text.
void ucp_context_print_info(ucp_context_h context, FILE *stream)
{
    REAL(ucp_context_print_info)(context, stream);
    (void)std::fputs("#      resource 99 :  md 99 dev 99 flags -- dc_mlx5/mlx5_0:1\n", stream);
}

// nbx looks in this text for a lane with atomics.
void ucp_ep_print_info(ucp_ep_h endpoint, FILE *stream)
{
    REAL(ucp_ep_print_info)(endpoint, stream);
    (void)std::fputs("#                 lane[9]: 99:dc_mlx5/mlx5_0:1.0 md[99] -> md[99]/ib rma#0 amo#0\n",
                     stream);
}

// Memory and keys

ucs_status_t ucp_mem_map(ucp_context_h context, const ucp_mem_map_params_t *parameters, ucp_mem_h *memory)
{
    const ucs_status_t status = REAL(ucp_mem_map)(context, parameters, memory);
    if (status != UCS_OK) {
        return status;
    }
    // UCX reports whole pages, so it is only asked about memory that it has allocated.
    ucp_mem_attr_t attributes{};
    attributes.field_mask = UCP_MEM_ATTR_FIELD_ADDRESS;
    attributes.address = parameters->address;
    if ((parameters->field_mask & UCP_MEM_MAP_PARAM_FIELD_FLAGS) != 0 &&
        (parameters->flags & UCP_MEM_MAP_ALLOCATE) != 0) {
        REAL(ucp_mem_query)(*memory, &attributes);
    }
    if (parameters->length != 0) {
        card().registered.add(*memory, register_memory(attributes.address, parameters->length));
    }
    return UCS_OK;
}

ucs_status_t ucp_mem_unmap(ucp_context_h context, ucp_mem_h memory)
{
    card().registered.remove(memory);
    return REAL(ucp_mem_unmap)(context, memory);
}

ucs_status_t ucp_rkey_pack(ucp_context_h context, ucp_mem_h memory, void **buffer, std::size_t *size)
{
    const auto key = card().registered.newest_key(memory);
    if (!key) {
        return REAL(ucp_rkey_pack)(context, memory, buffer, size);
    }
    *buffer = new Key{*key};
    *size = sizeof(Key);
    card().packed.add(*buffer, *key);
    return UCS_OK;
}

void ucp_rkey_buffer_release(void *buffer)
{
    card().packed.remove(buffer) ? delete static_cast<Key *>(buffer) : REAL(ucp_rkey_buffer_release)(buffer);
}

ucs_status_t ucp_ep_rkey_unpack(ucp_ep_h endpoint, const void *buffer, ucp_rkey_h *handle)
{
    if (std::memcmp(buffer, &Key::signature, sizeof Key::signature) != 0) {
        return REAL(ucp_ep_rkey_unpack)(endpoint, buffer, handle);
    }
    auto *key = new Key;
    std::memcpy(key, buffer, sizeof(Key));
    connect_to_owner(*key);
    card().unpacked.add(key, *key);
    *handle = reinterpret_cast<ucp_rkey_h>(key);
    return UCS_OK;
}

void ucp_rkey_destroy(ucp_rkey_h handle)
{
    card().unpacked.remove(handle) ? delete reinterpret_cast<Key *>(handle) : REAL(ucp_rkey_destroy)(handle);
}

// Endpoints, workers and requests

ucs_status_t ucp_ep_create(ucp_worker_h worker, const ucp_ep_params_t *parameters, ucp_ep_h *endpoint)
{
    const ucs_status_t status = REAL(ucp_ep_create)(worker, parameters, endpoint);
    if (status == UCS_OK) {
        card().queue.add_endpoint(*endpoint, worker);
    }
    return status;
}

ucs_status_ptr_t ucp_ep_close_nbx(ucp_ep_h endpoint, const ucp_request_param_t *parameters)
{
    card().queue.drain({.endpoint = endpoint});
    return REAL(ucp_ep_close_nbx)(endpoint, parameters);
}

void ucp_worker_destroy(ucp_worker_h worker)
{
    card().queue.remove_worker(worker);
    REAL(ucp_worker_destroy)(worker);
}

unsigned ucp_worker_progress(ucp_worker_h worker)
{
    const unsigned events = card().queue.progress(worker);
    return events + REAL(ucp_worker_progress)(worker);
}

ucs_status_t ucp_request_check_status(void *request)
{
    const auto status = card().queue.status_of(request);
    return status ? *status : REAL(ucp_request_check_status)(request);
}

void ucp_request_free(void *request)
{
    if (!card().queue.release(request, true)) {
        REAL(ucp_request_free)(request);
    }
}

// Operations

ucs_status_ptr_t ucp_put_nbx(ucp_ep_h endpoint, const void *source, std::size_t size, std::uint64_t address,
                             ucp_rkey_h key, const ucp_request_param_t *parameters)
{
    return put(endpoint, source, access_to(address, size, key), callback_of(parameters));
}

ucs_status_ptr_t ucp_get_nbx(ucp_ep_h endpoint, void *result, std::size_t size, std::uint64_t address,
                             ucp_rkey_h key, const ucp_request_param_t *parameters)
{
    return get(endpoint, result, access_to(address, size, key), callback_of(parameters));
}

ucs_status_ptr_t ucp_atomic_op_nbx(ucp_ep_h endpoint, ucp_atomic_op_t opcode, const void *operand,
                                   std::size_t /*count*/, std::uint64_t address, ucp_rkey_h key,
                                   const ucp_request_param_t *parameters)
{
    const bool fetches = (parameters->op_attr_mask & UCP_OP_ATTR_FIELD_REPLY_BUFFER) != 0;
    void *request =
        atomic(endpoint, opcode, operand, fetches ? parameters->reply_buffer : nullptr,
               access_to(address, parameters->datatype >> UCP_DATATYPE_SHIFT, key), callback_of(parameters));
    const bool needs_request = (parameters->op_attr_mask & UCP_OP_ATTR_FLAG_NO_IMM_CMPL) != 0;
    return request == nullptr && needs_request ? card().queue.report_sent(endpoint, callback_of(parameters))
                                               : request;
}

// UCX is not asked to flush its messages too, since over TCP that can need the peer.
ucs_status_ptr_t ucp_ep_flush_nbx(ucp_ep_h endpoint, const ucp_request_param_t *parameters)
{
    return card().queue.submit({.endpoint = endpoint}, callback_of(parameters));
}

ucs_status_ptr_t ucp_worker_flush_nbx(ucp_worker_h worker, const ucp_request_param_t *parameters)
{
    void *request = card().queue.submit({.worker = worker}, callback_of(parameters));
    return request != nullptr ? request : REAL(ucp_worker_flush_nbx)(worker, parameters);
}

// From 1.16, UCX's fence is by default a blocking flush. Before, the card ordered the operations by itself.
ucs_status_t ucp_worker_fence(ucp_worker_h worker)
{
    unsigned major = 0;
    unsigned minor = 0;
    unsigned release = 0;
    REAL(ucp_get_version)(&major, &minor, &release);
    card().queue.drain({.worker = worker}, major > 1 || minor >= 16);
    return UCS_OK;
}

// Active messages, which are only counted

ucs_status_t ucp_worker_set_am_recv_handler(ucp_worker_h worker, const ucp_am_handler_param_t *parameters)
{
    ucp_am_handler_param_t counting = *parameters;
    if (parameters->cb != nullptr) {
        const std::lock_guard guard{card().handlers_mutex};
        counting.field_mask |= UCP_AM_HANDLER_PARAM_FIELD_ARG;
        counting.cb = run_handler;
        counting.arg = &card().handlers.emplace_back(Handler{parameters->cb, parameters->arg});
    }
    return REAL(ucp_worker_set_am_recv_handler)(worker, &counting);
}

ucs_status_ptr_t ucp_am_send_nbx(ucp_ep_h endpoint, unsigned id, const void *header, std::size_t header_size,
                                 const void *data, std::size_t size, const ucp_request_param_t *parameters)
{
    card().queue.note_message_sent();
    return REAL(ucp_am_send_nbx)(endpoint, id, header, header_size, data, size, parameters);
}

// The older calls, for osc/ucx

ucs_status_t ucp_put_nbi(ucp_ep_h endpoint, const void *source, std::size_t size, std::uint64_t address,
                         ucp_rkey_h key)
{
    put(endpoint, source, access_to(address, size, key), std::nullopt);
    return UCS_INPROGRESS;
}

ucs_status_t ucp_get_nbi(ucp_ep_h endpoint, void *result, std::size_t size, std::uint64_t address,
                         ucp_rkey_h key)
{
    get(endpoint, result, access_to(address, size, key), std::nullopt);
    return UCS_INPROGRESS;
}

ucs_status_t ucp_atomic_post(ucp_ep_h endpoint, ucp_atomic_post_op_t opcode, std::uint64_t operand,
                             std::size_t size, std::uint64_t address, ucp_rkey_h key)
{
    constexpr std::array opcodes{UCP_ATOMIC_OP_ADD, UCP_ATOMIC_OP_AND, UCP_ATOMIC_OP_OR, UCP_ATOMIC_OP_XOR};
    atomic(endpoint, opcodes.at(opcode), &operand, nullptr, access_to(address, size, key), {});
    return UCS_OK;
}

ucs_status_ptr_t ucp_atomic_fetch_nb(ucp_ep_h endpoint, ucp_atomic_fetch_op_t opcode, std::uint64_t operand,
                                     void *result, std::size_t size, std::uint64_t address, ucp_rkey_h key,
                                     ucp_send_callback_t callback)
{
    // The two enumerations list the same operations in the same order.
    return atomic(endpoint, static_cast<ucp_atomic_op_t>(opcode), &operand, result,
                  access_to(address, size, key), callback_of(callback));
}

ucs_status_ptr_t ucp_ep_flush_nb(ucp_ep_h endpoint, unsigned /*flags*/, ucp_send_callback_t callback)
{
    return card().queue.submit({.endpoint = endpoint}, callback_of(callback));
}

ucs_status_ptr_t ucp_worker_flush_nb(ucp_worker_h worker, unsigned /*flags*/, ucp_send_callback_t callback)
{
    return card().queue.submit({.worker = worker}, callback_of(callback));
}

void ucp_request_release(void *request)
{
    if (!card().queue.release(request, false)) {
        REAL(ucp_request_release)(request);
    }
}

void ucp_ep_destroy(ucp_ep_h endpoint)
{
    card().queue.drain({.endpoint = endpoint});
    REAL(ucp_ep_destroy)(endpoint);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
