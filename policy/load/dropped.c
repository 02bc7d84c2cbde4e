#include "policy/load/dropped.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/fs/fs_glob.h"
#include "policy/load/rule_list.h"
#include <string.h>

#define MAX_NAMED 3
/* Each comparison goes through all of the policy's paths. Past this many, spelling alone counts. */
#define MAX_COMPARED 32

/* Wildcards in `path` count as ordinary characters, so that a glob covers a narrower one. */
static bool glob_covers(const char *pattern, const char *path, const struct context *context)
{
    char whole[PATH_MAX];
    struct arena arena = {0};
    struct fs_glob glob;
    struct error ignored;
    if (!context_expand(context, pattern, whole, &ignored))
        return false;
    path_clean(whole);
    bool covers = false;
    glob_state state = glob_compile(whole + 1, &arena, &glob, &ignored) ? glob_start(&glob) : 0;
    while (state && !(covers = glob_matched(&glob, state)) && *path) {
        size_t length = strcspn(++path, "/");
        state = glob_step(&glob, state, path, length, false, NULL);
        path += length;
    }
    arena_free(&arena);
    return covers;
}

static bool list_covers(const struct rule_list *list, const char *path,
                        const struct context *context)
{
    struct error ignored;
    for (size_t i = 0; i < list->count; i++) {
        AUTO_STRVEC struct strvec patterns = {0};
        if (!glob_expand_braces(list->items[i].text, &patterns, &ignored))
            continue;
        for (size_t j = 0; j < patterns.count; j++)
            if (glob_covers(patterns.items[j], path, context))
                return true;
    }
    return false;
}

static bool is_hidden(const struct policy_filesystem *files, const char *text,
                      const struct context *context)
{
    char path[PATH_MAX];
    struct error ignored;
    if (!context_expand(context, text, path, &ignored))
        return false;
    path_clean(path);
    if (list_covers(&files->deny_read, path, context))
        return !list_covers(&files->except_read, path, context);
    /* Outside the home folder, defaultDenyRead leaves the system's files readable. */
    return (files->default_deny_read.on || files->strict_deny_read.on) && *context->home &&
           path_within(path, context->home) && !list_covers(&files->allow_read, path, context) &&
           !list_covers(&files->allow_write, path, context);
}

bool dropped_warn(struct policy *policy, const struct policy *user, const struct context *context)
{
    AUTO_RULE_SET struct rule_set kept = {0};
    AUTO_BUFFER struct buffer names = {0};
    const struct rule_list *denies = &user->filesystem.deny_read;
    const struct rule *first = NULL;
    size_t dropped = 0, compared = 0;
    if (!denies->count)
        return true;
    if (!rule_set_init(&kept, field_find("filesystem.denyRead"), &policy->filesystem.deny_read))
        return false;
    for (size_t i = 0; i < denies->count && dropped <= MAX_NAMED; i++) {
        const struct rule *deny = &denies->items[i];
        if (rule_set_find(&kept, deny->text) ||
            (compared++ < MAX_COMPARED && is_hidden(&policy->filesystem, deny->text, context)))
            continue;
        if (dropped++ < MAX_NAMED)
            buffer_printf(&names, "%s\"%.200s\"", first ? ", " : "", deny->text);
        else
            buffer_add_text(&names, " and more");
        first = first ? first : deny;
    }
    return !first ||
           (!names.failed &&
            rule_list_note(&policy->warnings, &policy->arena, first->origin,
                           "this run's policy replaces yours, and drops its denyRead of %s; to "
                           "keep a deny in every run, put it under \"always\"",
                           names.data));
}
