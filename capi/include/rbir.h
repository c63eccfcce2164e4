/* Region-based image search for C, C++, Go and Rust hosts.
 *
 * librbir embeds CPython and calls the public API of the Python package rbir_fast. The first
 * rbir_open starts the interpreter, which stays until the process ends.
 *
 * Any thread may call any function, and threads may share an index. Text is UTF-8; a byte of an
 * id or path that is not valid UTF-8 comes back as it went in. No argument is kept after a call.
 */
#ifndef RBIR_H
#define RBIR_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RBIR_API __attribute__((visibility("default")))

typedef enum rbir_status {
    RBIR_OK = 0,
    RBIR_ERROR_ARGUMENT = 1,  /* An argument is wrong, or does not go with another. */
    RBIR_ERROR_LIMIT = 2,     /* An input is too large. */
    RBIR_ERROR_IMAGE = 3,     /* An image cannot be read, or was refused by rbir_add. */
    RBIR_ERROR_NOT_FOUND = 4, /* An index, an id or a keyword does not exist. */
    RBIR_ERROR_STORE = 5,     /* The index cannot be opened, read or written. */
    RBIR_ERROR_BUSY = 6,      /* Another writer held the index for too long. */
    RBIR_ERROR_MODEL = 7,     /* A model is not trained, or cannot be loaded. */
    RBIR_ERROR_MEMORY = 8,
    RBIR_ERROR_PYTHON = 9     /* Python or rbir_fast did not start, or failed unexpectedly. */
} rbir_status;

typedef struct rbir_index rbir_index;

/* Compiled programs depend on the layout of these three structs, so they never grow. */

/* What to search for. Start from all zeros, and give an image, an id, keywords or conditions. */
typedef struct rbir_query {
    const void *image;           /* An encoded image, such as a JPEG, ... */
    size_t image_size;           /* ... and its length in bytes. */
    const char *id;              /* A stored image as the example. It is left out of the hits. */
    const double *box;           /* A part of the example: x, y, width and height in pixels. */
    const char *const *keywords; /* Words that a hit must all have. NULL ends the list. */
    const char *where;           /* Conditions on metadata: a JSON object, or a list for "or". */
    size_t k;                    /* How many hits. 0 means 10. */
    size_t offset;               /* How many hits to skip. */
    bool exact;                  /* Rank every image, without a shortlist. */
    bool details;                /* Fill in each hit's `details`. */
} rbir_query;

typedef struct rbir_hit {
    char *id;
    double distance; /* From the example or the colours. NaN without either, and with text. */
    double score;    /* How well it fits the text, or else the keywords, in (0, 1]; or NaN. */
    char *details;   /* JSON with its path, size, metadata, keywords, box and matches; or NULL. */
} rbir_hit;

typedef struct rbir_hits {
    rbir_hit *items; /* Best first. */
    size_t count;
} rbir_hits;

/* Opens the index in the folder `path`. On failure, *index is NULL. */
RBIR_API rbir_status rbir_open(const char *path, rbir_index **index);

/* The same, but makes the index if there is none.
 * `descriptor` is the name of a built-in one, or NULL for the index's own or else "fast". */
RBIR_API rbir_status rbir_create(const char *path, const char *descriptor, rbir_index **index);

/* Adds an encoded image, or replaces the one of that id. It is on disk when the call returns.
 * `metadata` is a JSON object, or NULL to keep what is stored. */
RBIR_API rbir_status rbir_add(rbir_index *index, const char *id, const void *image, size_t size,
                              const char *metadata);

RBIR_API rbir_status rbir_remove(rbir_index *index, const char *id);

RBIR_API rbir_status rbir_count(rbir_index *index, size_t *count);

/* Fills in *hits, which the caller frees with rbir_hits_free. On failure, it is empty. */
RBIR_API rbir_status rbir_search(rbir_index *index, const rbir_query *query, rbir_hits *hits);

/* The same, with a sentence and with any other option. Each of the three may be NULL.
 * `text` is a sentence to find, or to steer the query's example by.
 * `options` is a JSON object of the keyword arguments of Python's `Index.search`, such as
 * {"unlike": ["b"], "group_by": "sku"}. Giving one both here and in `query` is an error. */
RBIR_API rbir_status rbir_search_with(rbir_index *index, const rbir_query *query, const char *text,
                                      const char *options, rbir_hits *hits);

/* Returns the x, y, width and height of what matched in a hit of a search by part or by text, or
 * else NULL. The four numbers last until the hits are freed. */
RBIR_API const double *rbir_hit_box(const rbir_hits *hits, size_t position);

/* Frees the hits and leaves them empty. They may outlive their index. */
RBIR_API void rbir_hits_free(rbir_hits *hits);

/* Frees the index, whatever the result. No other call on it may be running. NULL is allowed. */
RBIR_API rbir_status rbir_close(rbir_index *index);

/* Says why this thread's last failed call failed. Its next failure overwrites the text. */
RBIR_API const char *rbir_last_error(void);

#ifdef __cplusplus
}
#endif
#endif
