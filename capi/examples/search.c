/* Prints the ten images of an index that are most like an image file: rbir_search DB IMAGE */
#include <rbir.h>
#include <stdio.h>
#include <stdlib.h>

static void *read_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    if (!file) return NULL;
    long length = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    void *bytes = length < 0 ? NULL : malloc((size_t)length + 1);
    rewind(file);
    if (bytes) *size = fread(bytes, 1, (size_t)length, file);
    fclose(file);
    return bytes;
}

int main(int count, char **arguments) {
    if (count != 3) {
        fprintf(stderr, "usage: %s DB IMAGE\n", arguments[0]);
        return 2;
    }
    size_t size = 0;
    void *image = read_file(arguments[2], &size);
    if (!image) {
        perror(arguments[2]);
        return 1;
    }

    rbir_index *index;
    rbir_hits hits = {0};
    rbir_query query = {.image = image, .image_size = size, .k = 10};
    rbir_status status = rbir_open(arguments[1], &index);
    if (status == RBIR_OK) status = rbir_search(index, &query, &hits);
    if (status != RBIR_OK) fprintf(stderr, "%s\n", rbir_last_error());
    for (size_t i = 0; i < hits.count; i++)
        printf("%.6f\t%s\n", hits.items[i].distance, hits.items[i].id);

    rbir_hits_free(&hits);
    rbir_close(index);
    free(image);
    return status == RBIR_OK ? 0 : 1;
}
