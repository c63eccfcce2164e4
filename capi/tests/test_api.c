/* The C API as a host uses it. The one argument is a folder that does not exist yet. */
#define _POSIX_C_SOURCE 200809L
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <rbir.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                                  \
    do {                                                                                  \
        if (!(condition)) {                                                               \
            fprintf(stderr, "line %d: %s\n%s\n", __LINE__, #condition, rbir_last_error()); \
            exit(1);                                                                      \
        }                                                                                 \
    } while (0)
#define FAILS(call, status, text) CHECK((call) == (status) && strstr(rbir_last_error(), (text)))

enum { SIDE = 48, IMAGES = 8, THREADS = 4, ROUNDS = 3, SEARCHES = 20 };

typedef struct {
    char header[sizeof "P6 48 48 255"];
    unsigned char pixels[SIDE][SIDE][3];
} picture;

/* Programs that were compiled against release 0.1.0 have these sizes built in. */
_Static_assert(sizeof(rbir_query) == 9 * sizeof(size_t) &&
                   sizeof(rbir_hits) == 2 * sizeof(size_t) &&
                   sizeof(rbir_hit) == 2 * sizeof(double) + 2 * sizeof(char *),
               "the structs must not grow");

static rbir_index *shared;

/* A PPM file of two bands, whose colours depend on the number. */
static picture draw(int number) {
    picture drawn;
    memcpy(drawn.header, "P6 48 48 255\n", sizeof drawn.header);
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            for (int channel = 0; channel < 3; channel++)
                drawn.pixels[y][x][channel] =
                    (unsigned char)(number * (37 + 54 * channel) + (y < SIDE / 2 ? 0 : 110));
    return drawn;
}

static void *create(void *path) {
    FAILS(rbir_open(path, &shared), RBIR_ERROR_NOT_FOUND, path);
    CHECK(shared == NULL);
    FAILS(rbir_create(path, "sharp", &shared), RBIR_ERROR_ARGUMENT, "sharp");
    CHECK(rbir_create(path, NULL, &shared) == RBIR_OK);
    return NULL;
}

static size_t count_images(void) {
    size_t count;
    CHECK(rbir_count(shared, &count) == RBIR_OK);
    return count;
}

static void add_images(void) {
    for (int number = 0; number < IMAGES; number++) {
        char id[16], metadata[32];
        picture drawn = draw(number);
        snprintf(id, sizeof id, "%d", number);
        snprintf(metadata, sizeof metadata, "{\"number\": %d}", number);
        CHECK(rbir_add(shared, id, &drawn, sizeof drawn, metadata) == RBIR_OK);
    }
    CHECK(count_images() == IMAGES);
}

static void test_searches(void) {
    picture drawn = draw(3);
    rbir_hits hits, rest;
    rbir_query query = {.image = &drawn, .image_size = sizeof drawn};
    CHECK(rbir_search(shared, &query, &hits) == RBIR_OK && hits.count == IMAGES);
    CHECK(!strcmp(hits.items[0].id, "3") && hits.items[0].distance < hits.items[1].distance);
    CHECK(isnan(hits.items[0].score) && hits.items[0].details == NULL);

    query.k = query.offset = 2;
    query.exact = true;
    CHECK(rbir_search(shared, &query, &rest) == RBIR_OK && rest.count == 2);
    CHECK(!strcmp(rest.items[0].id, hits.items[2].id));
    rbir_hits_free(&rest);
    rbir_hits_free(&hits);
    CHECK(hits.count == 0 && hits.items == NULL);

    const double box[] = {0, 0, SIDE, SIDE / 3};
    query = (rbir_query){.id = "3", .box = box, .where = "{\"number\": 5}", .details = true};
    CHECK(rbir_search(shared, &query, &hits) == RBIR_OK && hits.count == 1);
    CHECK(strstr(hits.items[0].details, "\"metadata\": {\"number\": 5}"));
    CHECK(strstr(hits.items[0].details, "\"box\": [") && strstr(hits.items[0].details, "\"mass\""));
    CHECK(rbir_hit_box(&hits, 0));
    rbir_hits_free(&hits);
}

static void test_options(void) {
    rbir_hits hits;
    const rbir_query by_id = {.id = "3", .k = 2};
    const char *others = "{\"ids\": [\"1\", \"2\", \"6\"], \"exclude_ids\": [\"1\", \"2\"]}";
    CHECK(rbir_search_with(shared, &by_id, NULL, others, &hits) == RBIR_OK && hits.count == 1);
    CHECK(!strcmp(hits.items[0].id, "6") && !rbir_hit_box(&hits, 0));
    rbir_hits_free(&hits);

    const rbir_query either = {.where = "[{\"number\": 1}, {\"number\": {\"gt\": 6}}]"};
    CHECK(rbir_search(shared, &either, &hits) == RBIR_OK && hits.count == 2);
    rbir_hits_free(&hits);

    /* The lower band of a picture finds itself. */
    picture drawn = draw(3);
    const rbir_query whole = {.image = &drawn, .image_size = sizeof drawn};
    const char *point = "{\"point\": [9, 40], \"k\": 1}";
    CHECK(rbir_search_with(shared, &whole, NULL, point, &hits) == RBIR_OK);
    const double *box = rbir_hit_box(&hits, 0);
    CHECK(hits.count == 1 && !strcmp(hits.items[0].id, "3") && box && !rbir_hit_box(&hits, 1));
    CHECK(box[0] == 0 && box[1] > SIDE / 3 && box[2] == SIDE && box[1] + box[3] == SIDE);
    rbir_hits_free(&hits);

    CHECK(rbir_search_with(shared, NULL, NULL, "{\"colours\": \"black\"}", &hits) == RBIR_OK);
    CHECK(hits.count == IMAGES && hits.items[0].distance < hits.items[IMAGES - 1].distance);
    rbir_hits_free(&hits);

    FAILS(rbir_search_with(shared, NULL, "a dog", NULL, &hits), RBIR_ERROR_MODEL, "convert");
    FAILS(rbir_search_with(shared, NULL, NULL, NULL, &hits), RBIR_ERROR_ARGUMENT, "NULL");
    const char *const bad[][2] = {{"{\"k\": 3}", "twice"}, {"{\"kk\": 3}", "kk"}, {"[]", "JSON"}};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        FAILS(rbir_search_with(shared, &by_id, NULL, bad[i][0], &hits), RBIR_ERROR_ARGUMENT,
              bad[i][1]);
}

static void test_ids_keep_their_bytes(void) {
    const char *id = "caf\xc3\xa9/\xff%s.jpg";
    picture drawn = draw(IMAGES);
    rbir_hits hits;
    rbir_query query = {.image = &drawn, .image_size = sizeof drawn, .k = 1};
    CHECK(rbir_add(shared, id, &drawn, sizeof drawn, NULL) == RBIR_OK);
    CHECK(rbir_search(shared, &query, &hits) == RBIR_OK && !strcmp(hits.items[0].id, id));
    rbir_hits_free(&hits);
    CHECK(rbir_remove(shared, id) == RBIR_OK);
    FAILS(rbir_remove(shared, id), RBIR_ERROR_NOT_FOUND, "%s.jpg");
}

static void test_errors(void) {
    picture drawn = draw(0);
    FAILS(rbir_add(shared, "junk", "junk", 4, NULL), RBIR_ERROR_IMAGE, "not an image");
    FAILS(rbir_add(shared, "x", &drawn, sizeof drawn, "[1"), RBIR_ERROR_ARGUMENT, "JSON");
    FAILS(rbir_add(shared, "x", &drawn, (size_t)-1, NULL), RBIR_ERROR_LIMIT, "bytes");
    FAILS(rbir_add(shared, NULL, &drawn, sizeof drawn, NULL), RBIR_ERROR_ARGUMENT, "NULL");
    FAILS(rbir_remove(NULL, "0"), RBIR_ERROR_ARGUMENT, "NULL");
    CHECK(count_images() == IMAGES);

    const char *const words[] = {"no such word", NULL};
    const struct {
        rbir_query query;
        rbir_status status;
        const char *text;
    } cases[] = {
        {{.k = 1}, RBIR_ERROR_ARGUMENT, "give an image"},
        {{.id = "absent"}, RBIR_ERROR_NOT_FOUND, "absent"},
        {{.keywords = words}, RBIR_ERROR_NOT_FOUND, "no such word"},
        {{.id = "0", .k = (size_t)-1}, RBIR_ERROR_LIMIT, "limit"},
        {{.id = "0", .where = "null"}, RBIR_ERROR_ARGUMENT, "where"},
        {{.image = &drawn, .image_size = 20}, RBIR_ERROR_IMAGE, "truncated"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        rbir_hits hits = {.count = 7};
        FAILS(rbir_search(shared, &cases[i].query, &hits), cases[i].status, cases[i].text);
        CHECK(hits.count == 0);
    }
}

static void *work(void *number) {
    char id[16];
    picture drawn = draw(IMAGES + *(int *)number);
    snprintf(id, sizeof id, "thread %d", *(int *)number);
    CHECK(*rbir_last_error() == '\0');
    FAILS(rbir_remove(shared, id), RBIR_ERROR_NOT_FOUND, id);
    CHECK(rbir_add(shared, id, &drawn, sizeof drawn, NULL) == RBIR_OK);
    for (int i = 0; i < SEARCHES; i++) {
        rbir_hits hits;
        rbir_query query = {.image = &drawn, .image_size = sizeof drawn};
        CHECK(rbir_search(shared, &query, &hits) == RBIR_OK && !strcmp(hits.items[0].id, id));
        rbir_hits_free(&hits);
    }
    CHECK(rbir_remove(shared, id) == RBIR_OK);
    CHECK(strstr(rbir_last_error(), id)); /* The other threads' failures are their own. */
    return NULL;
}

static void test_threads_come_and_go(void) {
    for (int round = 0; round < ROUNDS; round++) {
        pthread_t threads[THREADS];
        int numbers[THREADS];
        for (int i = 0; i < THREADS; i++) {
            numbers[i] = i;
            CHECK(pthread_create(&threads[i], NULL, work, &numbers[i]) == 0);
        }
        for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    }
}

int main(int count, char **arguments) {
    CHECK(count == 2);
    signal(SIGINT, SIG_DFL);
    signal(SIGPIPE, SIG_DFL);

    /* Python starts on a thread that then ends, as it may under Go's scheduler. */
    pthread_t starter;
    CHECK(pthread_create(&starter, NULL, create, arguments[1]) == 0);
    pthread_join(starter, NULL);
    add_images();
    test_searches();
    test_options();
    test_ids_keep_their_bytes();
    test_errors();
    test_threads_come_and_go();

    CHECK(rbir_close(shared) == RBIR_OK && rbir_close(NULL) == RBIR_OK);
    FAILS(rbir_create(arguments[1], "paper", &shared), RBIR_ERROR_STORE, "paper");
    CHECK(rbir_open(arguments[1], &shared) == RBIR_OK && count_images() == IMAGES);
    CHECK(rbir_close(shared) == RBIR_OK);

    CHECK(signal(SIGINT, SIG_DFL) == SIG_DFL && signal(SIGPIPE, SIG_DFL) == SIG_DFL);
    CHECK(!strcmp(setlocale(LC_CTYPE, NULL), "C"));
    return 0;
}
