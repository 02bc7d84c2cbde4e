#include "cli/named/policy_flags.h"

#include "base/path.h"
#include "base/text.h"
#include "cli/grant_flags.h"

/* --workspace says where to find the sandbox, and is compared by itself. */
static const char *const for_one_command[] = {
    "sandbox", "workspace",   "monitor",           "debug",        "quiet", "fail-on-denial",
    "shell",   "shell-login", "force-new-session", "conversation",
};

static bool is_for_one_command(const struct option_spec *option)
{
    for (size_t i = 0; i < COUNT_OF(for_one_command); i++)
        if (text_equal(option->name, for_one_command[i]))
            return true;
    return !option->name && option->letter == 'c';
}

/* A grant's path starts at the workspace, and any other where picket was started. */
static bool add_value(const struct option_spec *option, const char *value,
                      const struct context *context, struct strvec *flags, struct error *error)
{
    char path[PATH_MAX];
    if (option->hint == HINT_FILE) {
        const char *start =
            text_starts(option->name, "allow-") ? context->cwd : grant_flags_folder(context);
        if (!context_expand_from(context, start, value, path, error))
            return fail_within(error, "--%s", option->name);
        path_clean(path);
        value = path;
    }
    strvec_printf(flags, "--%s=%s", option->name, value);
    return true;
}

bool policy_flags_list(const struct invocation *invocation, const struct context *context,
                       struct strvec *flags, struct error *error)
{
    const struct subcommand *subcommand = invocation->subcommand;
    for (size_t i = 0; i < subcommand->option_count; i++) {
        const struct option_spec *option = &subcommand->options[i];
        const void *member = (const char *)invocation->options + option->offset;
        const char *const *values = member;
        size_t count = 0;
        if (is_for_one_command(option))
            continue;
        if (option->type == OPTION_LIST) {
            values = (const char *const *)((const struct strvec *)member)->items;
            count = ((const struct strvec *)member)->count;
        } else if (option->type == OPTION_TEXT) {
            count = *values != NULL;
        } else if (*(const bool *)member) {
            strvec_printf(flags, "--%s", option->name);
        }
        for (size_t j = 0; j < count; j++)
            if (!add_value(option, values[j], context, flags, error))
                return false;
    }
    strvec_sort(flags);
    return !flags->failed || fail_memory(error);
}
