#include "ompi_config.h"

#include "device/stand_in.h"

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Free under the sanitizers too. The real bytes follow the faulting ones. */
static char *const device = (char *)0x7e8000000000;

bool stand_in_is_broken;

static bool is_on_device(const void *address)
{
    return (uintptr_t)address - (uintptr_t)device < STAND_IN_BYTES;
}

void *stand_in_resolve(const void *address)
{
    return (char *)address + (is_on_device(address) ? STAND_IN_BYTES : 0);
}

#if OMPI_MAJOR_VERSION >= 5

#include "opal/constants.h"
#include "opal/mca/accelerator/accelerator.h"
#include "opal/mca/accelerator/base/base.h"

static pthread_t program_thread;

static int check_address(const void *address, int *device_id, uint64_t *flags)
{
    *device_id = is_on_device(address) ? 0 : MCA_ACCELERATOR_NO_DEVICE_ID;
    *flags = 0;
    return is_on_device(address);
}

/* As strict as a real one: it needs the right direction, and a thread that has a context. */
static int copy(int to_device, int from_device, void *to, const void *from, size_t bytes,
                opal_accelerator_transfer_type_t type)
{
    const bool to_is_right =
        is_on_device(to) == (to_device == 0) &&
        is_on_device(to) == (type == MCA_ACCELERATOR_TRANSFER_HTOD || type == MCA_ACCELERATOR_TRANSFER_DTOD);
    const bool from_is_right = is_on_device(from) == (from_device == 0) &&
                               is_on_device(from) == (type == MCA_ACCELERATOR_TRANSFER_DTOH ||
                                                      type == MCA_ACCELERATOR_TRANSFER_DTOD);
    if (!to_is_right || !from_is_right || !pthread_equal(pthread_self(), program_thread)) {
        abort();
    }
    if (stand_in_is_broken) {
        return OPAL_ERROR;
    }
    memcpy(stand_in_resolve(to), stand_in_resolve(from), bytes);
    return OPAL_SUCCESS;
}

void *stand_in_start(void)
{
    if (opal_accelerator.check_addr == check_address) {
        return device;
    }
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
    if (mmap(device, 2 * (size_t)STAND_IN_BYTES, PROT_READ | PROT_WRITE, flags, -1, 0) != device ||
        mprotect(device, STAND_IN_BYTES, PROT_NONE) != 0) {
        abort();
    }
    program_thread = pthread_self();
    opal_accelerator.check_addr = check_address;
    opal_accelerator.mem_copy = copy;
    return device;
}

void stand_in_select(bool selected)
{
    strcpy(opal_accelerator_base_selected_component.base_version.mca_component_name,
           selected ? "stand-in" : "null");
}

#else

void stand_in_select(bool selected)
{
    (void)selected;
}

void *stand_in_start(void)
{
    return NULL;
}

#endif
