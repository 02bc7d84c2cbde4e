/* The input is git's index. */
#include "policy/fs/git_index.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_path(void *context, const char *path)
{
    (void)context;
    if (!*path || strlen(path) >= PATH_MAX)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    git_index_each(data, size, check_path, NULL);
    return 0;
}
