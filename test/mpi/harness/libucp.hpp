#pragma once

#include <dlfcn.h>

namespace nbx::test {

// The real function behind one that the program defines. By name, since libucp came in with a component and
// RTLD_NEXT need not see it.
template <class Function>
Function *in_libucp(const char *name)
{
    void *const address = dlsym(dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD), name);
    return reinterpret_cast<Function *>(address);
}

} // namespace nbx::test
