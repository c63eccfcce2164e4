/* For each line on standard input, prints the seconds that its call took, and the hits' ids. A line
 * is an id to search by, @FILE to search by, or +FILE to add. Lines are taken a hundred at a time,
 * and run with nothing in between: rbir_timing DB */
#define _POSIX_C_SOURCE 200809L
#include <rbir.h>
#include <stdio.h>
#include <time.h>

enum { BATCH = 100, LINE = 4096 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static int fail(void) {
    fprintf(stderr, "%s\n", rbir_last_error());
    return 1;
}

static rbir_status call(rbir_index *index, const char *line, rbir_hits *hits) {
    static char image[1 << 24];
    *hits = (rbir_hits){0};
    if (*line != '@' && *line != '+') return rbir_search(index, &(rbir_query){.id = line}, hits);
    FILE *file = fopen(line + 1, "rb");
    size_t size = file ? fread(image, 1, sizeof image, file) : 0;
    if (file) fclose(file);
    if (*line == '+') return rbir_add(index, "timed", image, size, NULL);
    return rbir_search(index, &(rbir_query){.image = image, .image_size = size}, hits);
}

int main(int count, char **arguments) {
    static char ids[BATCH][LINE];
    rbir_hits hits[BATCH];
    double seconds[BATCH];
    rbir_index *index;
    if (rbir_open(count == 2 ? arguments[1] : NULL, &index) != RBIR_OK) return fail();
    for (int size = BATCH; size == BATCH;) {
        size = 0;
        while (size < BATCH && scanf("%4095[^\n]", ids[size]) == 1 && getchar() == '\n') size++;
        for (int i = 0; i < size; i++) {
            double start = now();
            if (call(index, ids[i], &hits[i]) != RBIR_OK) return fail();
            seconds[i] = now() - start;
        }
        for (int i = 0; i < size; i++) {
            printf("%.9f", seconds[i]);
            for (size_t j = 0; j < hits[i].count; j++) printf("\t%s", hits[i].items[j].id);
            putchar('\n');
            rbir_hits_free(&hits[i]);
        }
        fflush(stdout);
    }
    return rbir_close(index) == RBIR_OK ? 0 : fail();
}
