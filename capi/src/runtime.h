/* The embedded interpreter: starting it, entering it, and turning its exceptions into statuses. */
#ifndef RBIR_RUNTIME_H
#define RBIR_RUNTIME_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "rbir.h"

/* Both are set once runtime_start has succeeded. */
extern PyObject *rbir_module, *json_module;

/* Starts Python and imports the package. Later calls repeat the first one's result. */
rbir_status runtime_start(void);

/* Takes the interpreter's lock for this thread. */
PyGILState_STATE runtime_enter(void);

/* Gives the lock back, and returns the status of the pending exception, or RBIR_OK. */
rbir_status runtime_leave(PyGILState_STATE state);

/* Sets the pending exception to the package's error of that class name. */
void runtime_raise(const char *kind, const char *format, ...);

/* Records a failure that happened outside Python, and returns `status`. */
rbir_status runtime_fail(rbir_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
