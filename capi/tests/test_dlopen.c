/* Loads the library as a plug-in host does, with its symbols kept local: test_dlopen LIBRARY */
#include <dlfcn.h>
#include <rbir.h>
#include <stdio.h>

int main(int count, char **arguments) {
    void *library = count == 2 ? dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL) : NULL;
    if (!library) return 2;
    rbir_status (*open_index)(const char *, rbir_index **);
    const char *(*last_error)(void);
    *(void **)&open_index = dlsym(library, "rbir_open");
    *(void **)&last_error = dlsym(library, "rbir_last_error");

    /* To get as far as this error, NumPy and Numba must have loaded. */
    rbir_index *index;
    rbir_status status = open_index("absent.rbir", &index);
    puts(last_error());
    return status == RBIR_ERROR_NOT_FOUND && dlclose(library) == 0 ? 0 : 1;
}
