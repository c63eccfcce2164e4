/* Each function converts its arguments, makes one call of the Python API and converts the result.
 * A step that fails leaves an exception pending, which runtime_leave turns into the status. */
#include "runtime.h"

#include <math.h>

typedef double box[4];

struct rbir_index {
    PyObject *object;
};

static rbir_status missing(const char *names) {
    return runtime_fail(RBIR_ERROR_ARGUMENT, "%s cannot be NULL", names);
}

/* Each from_ function returns a new reference, or NULL with an exception. NULL text gives None. */

static PyObject *from_text(const char *text) {
    if (!text) Py_RETURN_NONE;
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "surrogateescape");
}

static PyObject *from_bytes(const void *bytes, size_t size) {
    if (size <= PY_SSIZE_T_MAX) return PyBytes_FromStringAndSize(bytes, (Py_ssize_t)size);
    runtime_raise("LimitError", "an image cannot have %zu bytes", size);
    return NULL;
}

static PyObject *from_json(const char *name, const char *text, bool or_list) {
    if (!text) Py_RETURN_NONE;
    PyObject *value = PyObject_CallMethod(json_module, "loads", "N", from_text(text));
    if (value && (PyDict_Check(value) || (or_list && PyList_Check(value)))) return value;
    Py_XDECREF(value);
    PyErr_Clear();
    runtime_raise("ArgumentError", "%s must be a JSON object, not %.200s", name, text);
    return NULL;
}

static PyObject *from_words(const char *const *words) {
    PyObject *list = PyList_New(0);
    for (; list && *words; words++) {
        PyObject *word = from_text(*words);
        if (!word || PyList_Append(list, word) < 0) Py_CLEAR(list);
        Py_XDECREF(word);
    }
    return list;
}

static PyObject *from_box(const box part) {
    return Py_BuildValue("dddd", part[0], part[1], part[2], part[3]);
}

/* Sets a keyword argument, and gives up the reference to `value`. */
static bool set(PyObject *options, const char *name, PyObject *value) {
    bool twice = value && PyDict_GetItemString(options, name);
    if (twice) runtime_raise("ArgumentError", "%s is given twice: leave it out of options", name);
    bool done = value && !twice && PyDict_SetItemString(options, name, value) == 0;
    Py_XDECREF(value);
    return done;
}

static PyObject *call(PyObject *object, const char *name, PyObject *options) {
    PyObject *method = PyObject_GetAttrString(object, name);
    PyObject *result = method ? PyObject_VectorcallDict(method, NULL, 0, options) : NULL;
    Py_XDECREF(method);
    return result;
}

/* Each read_ function gives up the reference to `value`, which is NULL if making it failed. */

static bool read_text(PyObject *value, char **text) {
    PyObject *bytes = value ? PyUnicode_AsEncodedString(value, "utf-8", "surrogateescape") : NULL;
    char *characters;
    /* This refuses an id with a NUL in it, which C would mistake for a shorter one. */
    if (bytes && PyBytes_AsStringAndSize(bytes, &characters, NULL) == 0) {
        *text = strdup(characters);
        if (!*text) PyErr_NoMemory();
    }
    Py_XDECREF(bytes);
    Py_XDECREF(value);
    return !PyErr_Occurred();
}

static bool read_number(PyObject *value, double *number) {
    if (value) *number = value == Py_None ? NAN : PyFloat_AsDouble(value);
    Py_XDECREF(value);
    return !PyErr_Occurred();
}

static bool read_box(PyObject *value, box part) {
    if (value && value != Py_None)
        PyArg_Parse(value, "(dddd)", &part[0], &part[1], &part[2], &part[3]);
    Py_XDECREF(value);
    return !PyErr_Occurred();
}

static bool read_details(PyObject *hit, char **json) {
    PyObject *plain = PyObject_CallMethod(hit, "as_dict", NULL);
    return plain && read_text(PyObject_CallMethod(json_module, "dumps", "N", plain), json);
}

/* The boxes follow the items in one allocation. A hit that has none has a box of no width. */
static box *boxes_of(const rbir_hits *hits) { return (box *)(hits->items + hits->count); }

static void read_hits(PyObject *found, bool boxes, bool details, rbir_hits *hits) {
    Py_ssize_t count = PyList_Size(found);
    if (count <= 0) return;
    hits->items = calloc((size_t)count, sizeof *hits->items + sizeof(box));
    if (!hits->items) {
        PyErr_NoMemory();
        return;
    }
    hits->count = (size_t)count;
    /* Interned names hit the attribute cache. The interpreter's lock guards them. */
    static PyObject *id, *distance, *score;
    bool done = (id || (id = PyUnicode_InternFromString("id"))) &&
                (distance || (distance = PyUnicode_InternFromString("distance"))) &&
                (score || (score = PyUnicode_InternFromString("score")));
    for (Py_ssize_t i = 0; done && i < count; i++) {
        PyObject *hit = PyList_GET_ITEM(found, i);
        rbir_hit *item = &hits->items[i];
        done = read_text(PyObject_GetAttr(hit, id), &item->id) &&
               read_number(PyObject_GetAttr(hit, distance), &item->distance) &&
               read_number(PyObject_GetAttr(hit, score), &item->score) &&
               (!boxes || read_box(PyObject_GetAttrString(hit, "box"), boxes_of(hits)[i])) &&
               (!details || read_details(hit, &item->details));
    }
}

static rbir_status open_index(const char *path, bool create, const char *descriptor,
                              rbir_index **index) {
    if (index) *index = NULL;
    if (!path || !index) return missing("path and index");
    rbir_status status = runtime_start();
    if (status != RBIR_OK) return status;
    rbir_index *opened = calloc(1, sizeof *opened);
    if (!opened) return runtime_fail(RBIR_ERROR_MEMORY, "out of memory");

    PyGILState_STATE state = runtime_enter();
    PyObject *options = PyDict_New();
    if (options && set(options, "path", from_text(path)) &&
        set(options, "create", PyBool_FromLong(create)) &&
        set(options, "descriptor", from_text(descriptor)))
        opened->object = call(rbir_module, "Index", options);
    Py_XDECREF(options);
    status = runtime_leave(state);
    if (status == RBIR_OK) *index = opened;
    else free(opened);
    return status;
}

rbir_status rbir_open(const char *path, rbir_index **index) {
    return open_index(path, false, NULL, index);
}

rbir_status rbir_create(const char *path, const char *descriptor, rbir_index **index) {
    return open_index(path, true, descriptor, index);
}

static PyObject *new_item(const char *id, const void *image, size_t size, const char *metadata) {
    PyObject *fields = PyDict_New(), *item = NULL;
    if (fields && set(fields, "id", from_text(id)) &&
        set(fields, "image", from_bytes(image, size)) &&
        set(fields, "metadata", from_json("metadata", metadata, false)))
        item = call(rbir_module, "Item", fields);
    Py_XDECREF(fields);
    return item;
}

/* `Index.add` reports a bad image and goes on, where a call for one image should fail. */
static void raise_if_failed(PyObject *report) {
    PyObject *failed = PyObject_GetAttrString(report, "failed"), *id, *reason;
    Py_ssize_t position = 0;
    if (failed && PyDict_Next(failed, &position, &id, &reason))
        runtime_raise("ImageError", "%R: %S", id, reason);
    Py_XDECREF(failed);
}

rbir_status rbir_add(rbir_index *index, const char *id, const void *image, size_t size,
                     const char *metadata) {
    if (!index || !id || !image) return missing("index, id and image");
    PyGILState_STATE state = runtime_enter();
    PyObject *options = PyDict_New(), *report = NULL;
    if (options && set(options, "images", new_item(id, image, size, metadata)) &&
        set(options, "workers", PyLong_FromLong(1)))
        report = call(index->object, "add", options);
    if (report) raise_if_failed(report);
    Py_XDECREF(report);
    Py_XDECREF(options);
    return runtime_leave(state);
}

rbir_status rbir_remove(rbir_index *index, const char *id) {
    if (!index || !id) return missing("index and id");
    PyGILState_STATE state = runtime_enter();
    PyObject *name = from_text(id);
    PyObject *removed = name ? PyObject_CallMethod(index->object, "remove", "O", name) : NULL;
    if (removed && PyObject_Not(removed))
        runtime_raise("NotFoundError", "no image has the id %R", name);
    Py_XDECREF(removed);
    Py_XDECREF(name);
    return runtime_leave(state);
}

rbir_status rbir_count(rbir_index *index, size_t *count) {
    if (!index || !count) return missing("index and count");
    PyGILState_STATE state = runtime_enter();
    Py_ssize_t length = PyObject_Length(index->object);
    *count = length < 0 ? 0 : (size_t)length;
    return runtime_leave(state);
}

static bool set_query(PyObject *options, const rbir_query *query) {
    return (!query->k || set(options, "k", PyLong_FromSize_t(query->k))) &&
           (!query->image || set(options, "image", from_bytes(query->image, query->image_size))) &&
           (!query->id || set(options, "id", from_text(query->id))) &&
           (!query->box || set(options, "box", from_box(query->box))) &&
           (!query->keywords || set(options, "keywords", from_words(query->keywords))) &&
           (!query->where || set(options, "where", from_json("where", query->where, true))) &&
           (!query->offset || set(options, "offset", PyLong_FromSize_t(query->offset))) &&
           (!query->exact || set(options, "exact", PyBool_FromLong(true)));
}

rbir_status rbir_search(rbir_index *index, const rbir_query *query, rbir_hits *hits) {
    return rbir_search_with(index, query, NULL, NULL, hits);
}

rbir_status rbir_search_with(rbir_index *index, const rbir_query *query, const char *text,
                             const char *options, rbir_hits *hits) {
    static const rbir_query nothing;
    if (hits) *hits = (rbir_hits){0};
    if (!index || !hits) return missing("index and hits");
    if (!query && !text && !options) return missing("all of query, text and options");
    if (!query) query = &nothing;
    PyGILState_STATE state = runtime_enter();
    PyObject *all = options ? from_json("options", options, false) : PyDict_New(), *found = NULL;
    if (all && set_query(all, query) && (!text || set(all, "text", from_text(text))))
        found = call(index->object, "search", all);
    if (found) read_hits(found, query->box || text || options, query->details, hits);
    Py_XDECREF(found);
    Py_XDECREF(all);
    rbir_status status = runtime_leave(state);
    if (status != RBIR_OK) rbir_hits_free(hits);
    return status;
}

const double *rbir_hit_box(const rbir_hits *hits, size_t position) {
    if (!hits || position >= hits->count) return NULL;
    const double *part = boxes_of(hits)[position];
    return part[2] > 0 ? part : NULL;
}

void rbir_hits_free(rbir_hits *hits) {
    if (!hits) return;
    for (size_t i = 0; i < hits->count; i++) {
        free(hits->items[i].id);
        free(hits->items[i].details);
    }
    free(hits->items);
    *hits = (rbir_hits){0};
}

rbir_status rbir_close(rbir_index *index) {
    if (!index) return RBIR_OK;
    PyGILState_STATE state = runtime_enter();
    Py_XDECREF(call(index->object, "close", NULL));
    Py_DECREF(index->object);
    free(index);
    return runtime_leave(state);
}
