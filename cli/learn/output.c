#include "cli/learn/output.h"

#include "base/file.h"
#include "base/json/jsonc.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/learn/learned_policy.h"
#include "policy/load/discover.h"
#include "policy/project.h"
#include "policy/suggest.h"
#include <string.h>
#include <unistd.h>

#define BESIDE_NAME "fence.learned.jsonc"

static bool check_replaceable(const char *path, struct error *error)
{
    AUTO_BUFFER struct buffer text = {0};
    struct stat status;
    if (lstat(path, &status) != 0)
        return true;
    if (S_ISREG(status.st_mode) && file_read(path, JSONC_MAX_BYTES, &text, error) &&
        text_starts(buffer_text(&text), LEARNED_POLICY_MARK))
        return true;
    return fail(error, "%s exists, and is not a learned policy; name another file with -o", path);
}

/* Resolves the symlinks in the output's folder now, so that the command can't redirect the write by
 * changing one. */
static bool resolve_output(struct learn_output *out, const struct context *context,
                           const char *name, char folder[PATH_MAX], struct error *error)
{
    char path[PATH_MAX], above[PATH_MAX];
    if (!context_expand(context, name, path, error))
        return false;
    text_copy(above, sizeof above, path);
    path_up(above);
    if (!realpath(above, folder) || access(folder, W_OK) != 0)
        return fail_errno(error, "can't write %s", path);
    return path_join(out->path, folder, path_base(path)) || fail(error, "%s is too long", name);
}

static void choose_extends(struct learn_output *out, const struct ruleset *ruleset,
                           const char *folder)
{
    char user[PATH_MAX];
    const struct policy_source *source = suggest_source(ruleset);
    if (!source || source->kind == SOURCE_USER)
        text_copy(out->extends, PATH_MAX, discover_user(&ruleset->context, user) ? "@base" : "");
    else if (source->kind != SOURCE_TEMPLATE && folder[1] && path_within(source->name, folder))
        text_format(out->extends, PATH_MAX, ".%s", source->name + strlen(folder));
    else
        text_copy(out->extends, PATH_MAX, source->name);
}

bool learn_output_choose(struct learn_output *out, const struct ruleset *ruleset,
                         const char *output, struct error *error)
{
    char folder[PATH_MAX], found[PATH_MAX];
    bool has_policy = discover_project(ruleset->context.cwd, found);
    out->found_by_discovery = !output && !has_policy;
    if (!output)
        output = has_policy ? BESIDE_NAME : POLICY_NAME;
    if (!resolve_output(out, &ruleset->context, output, folder, error))
        return false;
    for (size_t i = 0; i < ruleset->policy->source_count; i++)
        if (text_equal(ruleset->policy->sources[i].name, out->path))
            return fail(error, "%s is in use as the policy; name another file with -o", out->path);
    choose_extends(out, ruleset, folder);
    return check_replaceable(out->path, error);
}

bool learn_output_write(const struct learn_output *out, const struct buffer *text,
                        struct error *error)
{
    char folder[PATH_MAX], real[PATH_MAX];
    text_copy(folder, sizeof folder, out->path);
    path_up(folder);
    if (!realpath(folder, real) || !text_equal(folder, real))
        return fail(error, "%s was moved during the run", folder);
    return check_replaceable(out->path, error) && project_save(out->path, text, error);
}
