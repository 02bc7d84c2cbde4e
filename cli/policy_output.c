#include "cli/policy_output.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/confirm.h"
#include "policy/load/discover.h"
#include "policy/project.h"

bool policy_output_user_path(const struct context *context, char path[PATH_MAX],
                             struct error *error)
{
    return discover_user(context, path) ||
           (context->config_home[0] &&
            path_join(path, context->config_home, "fence/" POLICY_OTHER_NAME)) ||
           fail(error, "there is no home folder; name a file with --output");
}

static bool check_loads(const struct context *context, const char *path, const struct buffer *text,
                        struct error *error)
{
    if (text->failed)
        return fail_memory(error);
    struct ruleset *ruleset =
        ruleset_load(&(struct policy_request){path, .draft = buffer_text(text)}, context, error);
    bool loaded = ruleset != NULL;
    ruleset_free(ruleset);
    return loaded || fail_within(error, "nothing is written, as the new policy would not load");
}

static bool may_replace(const char *path, struct error *error)
{
    AUTO_BUFFER struct buffer question = {0};
    text_add_printable(&question, path);
    buffer_add_text(&question, " already exists. Overwrite it?");
    return confirm(buffer_text(&question)) ||
           fail(error, "%s is left as it was; to overwrite it, pass --force", path);
}

static bool save_policy(const char *path, const struct buffer *text, struct error *error)
{
    char folder[PATH_MAX];
    text_copy(folder, sizeof folder, path);
    path_up(folder);
    return file_make_folders(folder, 0777, error) && project_save(path, text, error);
}

int policy_output_save(const struct context *context, const char *name, const struct buffer *text,
                       bool yes)
{
    AUTO_BUFFER struct buffer out = {0};
    char path[PATH_MAX];
    struct error error;
    if (!context_expand(context, name, path, &error) || !check_loads(context, path, text, &error))
        return cli_fail(&error);
    bool existed = discover_exists(path);
    if ((existed && !yes && !may_replace(path, &error)) || !save_policy(path, text, &error))
        return cli_fail(&error);
    buffer_add_text(&out, existed ? "Replaced " : "Created ");
    text_add_printable(&out, path);
    buffer_add_text(&out, existed ? "; the old one has the suffix " BACKUP_SUFFIX "\n" : "\n");
    return cli_print(&out);
}

int policy_output_print(const struct context *context, const struct buffer *text)
{
    struct error error;
    return check_loads(context, POLICY_NAME, text, &error) ? cli_print(text) : cli_fail(&error);
}
