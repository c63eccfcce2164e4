/* For each id on standard input, prints the seconds that searching by it took, and the hits' ids.
 * Ids are taken a hundred at a time, and searched with nothing in between: rbir_timing DB */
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
            if (rbir_search(index, &(rbir_query){.id = ids[i]}, &hits[i]) != RBIR_OK) return fail();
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
