/* The input is a pattern, a newline, and a path. */
#include "base/path.h"
#include "base/text.h"
#include "policy/fs/fs_rules.h"
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Whatever a rule covers, it covers what is in it. */
static void try_choice(const char *text, const char *path)
{
    struct arena arena = {0};
    struct fs_rule rule = {.base = "/", .base_length = 1};
    struct error error;
    char inner[PATH_MAX];
    if (glob_literal_length(text) > strlen(text))
        abort();
    if (glob_compile(text, &arena, &rule.glob, &error) && fs_covers(&rule, path) &&
        path_join(inner, path, "inner") && !fs_covers(&rule, inner))
        abort();
    arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = strndup((const char *)data, size);
    AUTO_STRVEC struct strvec choices = {0};
    struct error error;
    char path[PATH_MAX], *newline = text ? strchr(text, '\n') : NULL;
    if (!newline || !text_format(path, sizeof path, "/%s", newline + 1))
        return 0;
    *newline = '\0';
    path_clean(path);
    if (fs_pattern_valid(text, &error) && glob_expand_braces(text, &choices, &error))
        for (size_t i = 0; i < choices.count; i++)
            try_choice(choices.items[i], path);
    return 0;
}
