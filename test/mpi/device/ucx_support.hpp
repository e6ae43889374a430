// Makes UCX appear to support the mock accelerator, by defining the calls that would get its addresses.
#pragma once

namespace nbx::test {

struct UcxSupport {
    bool is_on = false;
    int device_transfers =
        0; // puts and gets with the device on either side, and the ends of rendezvous there
};

extern UcxSupport ucx_support;

} // namespace nbx::test
