#include "runtime.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>

enum { MESSAGE_SIZE = 2048 };

/* A subclass comes before its base. */
static const struct {
    const char *kind;
    rbir_status status;
} STATUSES[] = {
    {"LimitError", RBIR_ERROR_LIMIT}, {"ArgumentError", RBIR_ERROR_ARGUMENT},
    {"ImageError", RBIR_ERROR_IMAGE}, {"NotFoundError", RBIR_ERROR_NOT_FOUND},
    {"BusyError", RBIR_ERROR_BUSY},   {"StoreError", RBIR_ERROR_STORE},
    {"ModelError", RBIR_ERROR_MODEL},
};

PyObject *rbir_module, *json_module;

static _Thread_local char last_error[MESSAGE_SIZE];
static char start_error[MESSAGE_SIZE];
static pthread_once_t started = PTHREAD_ONCE_INIT;
static pthread_key_t kept_thread_state;
static bool owns_python;

const char *rbir_last_error(void) { return last_error; }

rbir_status runtime_fail(rbir_status status, const char *format, ...) {
    va_list values;
    va_start(values, format);
    int length = vsnprintf(last_error, sizeof last_error, format, values);
    va_end(values);
    /* A message that was cut short must not end in half a character. */
    if (length >= MESSAGE_SIZE) {
        size_t end = MESSAGE_SIZE - 2;
        while (end > 0 && (last_error[end] & 0xC0) == 0x80) end--;
        last_error[end] = '\0';
    }
    return status;
}

void runtime_raise(const char *kind, const char *format, ...) {
    PyObject *type = PyObject_GetAttrString(rbir_module, kind);
    if (!type) return;
    va_list values;
    va_start(values, format);
    PyErr_FormatV(type, format, values);
    va_end(values);
    Py_DECREF(type);
}

static rbir_status status_of(PyObject *type) {
    if (PyErr_GivenExceptionMatches(type, PyExc_MemoryError)) return RBIR_ERROR_MEMORY;
    for (size_t i = 0; rbir_module && i < sizeof STATUSES / sizeof *STATUSES; i++) {
        PyObject *kind = PyObject_GetAttrString(rbir_module, STATUSES[i].kind);
        bool matches = kind && PyErr_GivenExceptionMatches(type, kind);
        Py_XDECREF(kind);
        PyErr_Clear();
        if (matches) return STATUSES[i].status;
    }
    return RBIR_ERROR_PYTHON;
}

static rbir_status take_exception(void) {
    PyObject *type, *error, *trace;
    PyErr_Fetch(&type, &error, &trace);
    PyErr_NormalizeException(&type, &error, &trace);
    rbir_status status = status_of(type);
    PyObject *text = status == RBIR_ERROR_PYTHON ? PyObject_Repr(error) : PyObject_Str(error);
    PyObject *bytes = text ? PyUnicode_AsEncodedString(text, "utf-8", "backslashreplace") : NULL;
    bool explained = bytes && PyBytes_GET_SIZE(bytes);
    runtime_fail(status, "%s", explained ? PyBytes_AS_STRING(bytes) : PyExceptionClass_Name(type));
    PyErr_Clear();
    Py_XDECREF(bytes);
    Py_XDECREF(text);
    Py_XDECREF(trace);
    Py_XDECREF(error);
    Py_XDECREF(type);
    return status;
}

/* Python would make and destroy a thread state, with its stack, around every call from a thread of
 * the host's. So one is kept until the thread ends. */
PyGILState_STATE runtime_enter(void) {
    if (owns_python && !PyGILState_GetThisThreadState()) {
        PyGILState_Ensure();
        pthread_setspecific(kept_thread_state, PyEval_SaveThread());
    }
    return PyGILState_Ensure();
}

static void drop_thread_state(void *state) {
    PyEval_RestoreThread(state);
    PyThreadState_Clear(state);
    PyThreadState_DeleteCurrent();
}

rbir_status runtime_leave(PyGILState_STATE state) {
    rbir_status status = PyErr_Occurred() ? take_exception() : RBIR_OK;
    PyGILState_Release(state);
    return status;
}

/* Extension modules expect Python's symbols to be global, which they are not if the host loaded
 * this library with dlopen. */
static void expose_python_symbols(void) {
    Dl_info library;
    if (dladdr(Py_None, &library)) dlopen(library.dli_fname, RTLD_NOW | RTLD_GLOBAL | RTLD_NOLOAD);
}

/* The isolated configuration leaves the host's locale, signals and C streams alone, and imports
 * nothing from the working directory. */
static PyStatus initialise_python(const char *executable) {
    PyPreConfig early;
    PyPreConfig_InitIsolatedConfig(&early);
    early.utf8_mode = 1;
    PyStatus status = Py_PreInitialize(&early);
    if (PyStatus_Exception(status)) return status;

    PyConfig config;
    PyConfig_InitIsolatedConfig(&config);
    config.isolated = 0;
    config.user_site_directory = 1;
    /* Python finds a virtual environment's packages from the place of its executable. */
    status = PyConfig_SetBytesString(&config, &config.executable, executable);
    if (!PyStatus_Exception(status)) status = Py_InitializeFromConfig(&config);
    PyConfig_Clear(&config);
    return status;
}

/* The first import of `signal` takes over Ctrl-C, whatever the configuration says. */
static void keep_host_interrupt(void) {
    struct sigaction host;
    sigaction(SIGINT, NULL, &host);
    Py_XDECREF(PyImport_ImportModule("signal"));
    PyErr_Clear();
    sigaction(SIGINT, &host, NULL);
}

static bool start_python(const char *executable) {
    if (access(executable, X_OK) != 0) {
        runtime_fail(RBIR_ERROR_PYTHON, "there is no such program");
        return false;
    }
    /* Made before Python's own key, so that its destructor runs while that one is still set. */
    if (pthread_key_create(&kept_thread_state, drop_thread_state) != 0) {
        runtime_fail(RBIR_ERROR_PYTHON, "no thread-specific key is left");
        return false;
    }
    expose_python_symbols();
    PyStatus status = initialise_python(executable);
    if (PyStatus_Exception(status)) {
        runtime_fail(RBIR_ERROR_PYTHON, "%s", status.err_msg ? status.err_msg : "it exited");
        return false;
    }
    keep_host_interrupt();
    PyEval_SaveThread();
    owns_python = true;
    return true;
}

static bool import_package(void) {
    PyGILState_STATE state = runtime_enter();
    json_module = PyImport_ImportModule("json");
    if (json_module) rbir_module = PyImport_ImportModule("rbir_fast");
    /* The package loads its dependencies on first use. */
    if (rbir_module) Py_XDECREF(PyObject_GetAttrString(rbir_module, "Index"));
    return runtime_leave(state) == RBIR_OK;
}

static void start(void) {
    const char *chosen = getenv("RBIR_PYTHON");
    const char *executable = chosen && *chosen ? chosen : RBIR_DEFAULT_PYTHON;
    if ((Py_IsInitialized() || start_python(executable)) && import_package()) return;
    snprintf(start_error, sizeof start_error,
             "cannot load rbir_fast with %.500s: %.1000s; set RBIR_PYTHON to the Python %d.%d of "
             "an environment that has it",
             executable, last_error, PY_MAJOR_VERSION, PY_MINOR_VERSION);
}

rbir_status runtime_start(void) {
    pthread_once(&started, start);
    return *start_error ? runtime_fail(RBIR_ERROR_PYTHON, "%s", start_error) : RBIR_OK;
}
