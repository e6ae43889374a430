// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/check/python.hpp"

#include "opal/mca/common/nbx/util/text.hpp"

#include <dlfcn.h>

namespace nbx::osc::check {
namespace {

template <typename Function>
Function *find(const char *name) noexcept
{
    return reinterpret_cast<Function *>(dlsym(RTLD_DEFAULT, name));
}

// Functions of Python's stable ABI, found in the running interpreter.
struct Interpreter {
    int (*is_initialised)() = find<int()>("Py_IsInitialized");
    int (*lock)() = find<int()>("PyGILState_Ensure");
    void (*unlock)(int) = find<void(int)>("PyGILState_Release");
    void *(*frame)() = find<void *()>("PyEval_GetFrame");
    int (*line_of)(void *) = find<int(void *)>("PyFrame_GetLineNumber");
    void *(*code_of)(void *) = find<void *(void *)>("PyFrame_GetCode"); // the newest of them
    void *(*attribute)(void *, const char *) = find<void *(void *, const char *)>("PyObject_GetAttrString");
    void *(*encode_path)(void *) = find<void *(void *)>("PyUnicode_EncodeFSDefault");
    const char *(*bytes_in)(void *) = find<const char *(void *)>("PyBytes_AsString");
    void (*release)(void *) = find<void(void *)>("Py_DecRef");
};

std::string place_of(const Interpreter &python, void *frame)
{
    void *code = python.code_of(frame);
    void *name = python.attribute(code, "co_filename");
    void *path = name != nullptr ? python.encode_path(name) : nullptr;
    std::string place = path != nullptr ? text(python.bytes_in(path), ":", python.line_of(frame)) : "";
    for (void *object : {path, name, code}) {
        python.release(object);
    }
    return place;
}

} // namespace

std::string python_place()
{
    static const Interpreter python;
    if (python.code_of == nullptr || python.is_initialised() == 0) {
        return {};
    }
    const int state = python.lock();
    void *frame = python.frame();
    std::string place = frame != nullptr ? place_of(python, frame) : "";
    python.unlock(state);
    return place;
}

} // namespace nbx::osc::check
