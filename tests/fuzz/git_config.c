/* The input is a repository's config. */
#include "policy/fs/git_config.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Saving a config unchanged is harmless, and adding core.fsmonitor to it never is. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_BUFFER struct buffer longer = {0};
    struct git_config before = {0}, after = {0};
    struct strvec none = {0};
    buffer_add(&longer, data, size);
    buffer_add_text(&longer, "\n[core]\nfsmonitor = x\n");
    if (git_config_parse((const char *)data, size, &before) &&
        (git_config_refused(&(struct git_config_change){&before, &before, &none}) ||
         (git_config_parse(longer.data, longer.size, &after) &&
          !git_config_refused(&(struct git_config_change){&before, &after, &none}))))
        abort();
    git_config_free(&before);
    git_config_free(&after);
    return 0;
}
