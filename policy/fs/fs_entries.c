/* Turns the entries of a policy's path lists into rules. */
#include "policy/fs/fs_build.h"

#include "base/path.h"
#include "base/text.h"
#include <string.h>

enum list_meaning {
    AS_PATH,
    AS_GLOB,
    AS_WIDE_GLOB, /* one that starts with `**` also applies under every writable path */
};

#define LIST(member) offsetof(struct policy, member)

/* Grants come first, since the wide globs are anchored at them. */
static const struct list {
    size_t offset;
    const char *field;
    enum fs_effect effect;
    enum list_meaning reading;
} lists[] = {
    {LIST(filesystem.allow_write), "filesystem.allowWrite", FS_ALLOW_WRITE, AS_GLOB},
    {LIST(filesystem.expose_writable), "filesystem.allowWrite", FS_ALLOW_WRITE, AS_PATH},
    {LIST(filesystem.allow_read), "filesystem.allowRead", FS_ALLOW_READ, AS_GLOB},
    {LIST(filesystem.expose), "filesystem.allowRead", FS_ALLOW_READ, AS_PATH},
    {LIST(filesystem.allow_execute), "filesystem.allowExecute", FS_ALLOW_EXECUTE, AS_GLOB},
    {LIST(network.allow_unix_sockets), "network.allowUnixSockets", FS_ALLOW_SOCKET, AS_GLOB},
    {LIST(filesystem.deny_read), "filesystem.denyRead", FS_DENY_READ, AS_WIDE_GLOB},
    {LIST(filesystem.deny_write), "filesystem.denyWrite", FS_DENY_WRITE, AS_WIDE_GLOB},
    {LIST(filesystem.except_read), "filesystem.exceptRead", FS_EXCEPT_READ, AS_WIDE_GLOB},
    {LIST(filesystem.except_write), "filesystem.exceptWrite", FS_EXCEPT_WRITE, AS_WIDE_GLOB},
};

bool fs_pattern_valid(const char *text, struct error *error)
{
    AUTO_STRVEC struct strvec choices = {0};
    struct arena arena = {0};
    struct fs_glob glob;
    if (!*text)
        return fail(error, "a path can't be empty; write \".\" for the working directory");
    if (strlen(text) >= PATH_MAX)
        return fail(error, "a path can't be longer than %d bytes", PATH_MAX - 1);
    bool ok = glob_expand_braces(text, &choices, error);
    for (size_t i = 0; ok && i < choices.count; i++)
        ok = glob_compile(choices.items[i] + glob_literal_length(choices.items[i]), &arena, &glob,
                          error);
    arena_free(&arena);
    return ok;
}

static unsigned rank_of(const struct policy *policy, const struct origin *origin)
{
    bool template = origin_is_template(origin);
    if (origin->managed)
        return FS_RANK_MANAGED;
    const struct policy_source *source = policy_source_of(policy, origin);
    if (source)
        return (template ? FS_RANK_TEMPLATE : FS_RANK_FILE) + (unsigned)(source - policy->sources);
    return template ? FS_RANK_TEMPLATE : FS_RANK_FLAG;
}

static bool add_path(struct fs_build *build, const struct fs_rule *model, const char *text)
{
    char path[PATH_MAX];
    return context_expand(build->context, text, path, build->error) &&
           fs_set_add_resolved(build->rules, model, path, (struct fs_glob){0}, build->error);
}

/* Whether a walk from another anchor would pass through this grant anyway. */
static bool anchored_above(const struct fs_build *build, size_t index)
{
    const struct fs_rule *items = build->rules->items, *grant = &items[index];
    if (path_within(grant->base, build->context->cwd))
        return true;
    for (size_t i = 0; i < build->rules->count && items[i].effect == FS_ALLOW_WRITE; i++)
        if (i != index && !items[i].link_length && fs_covers(&items[i], grant->base) &&
            (i < index || grant->glob.count || !fs_covers(grant, items[i].base)))
            return !text_equal(items[i].base, "/tmp");
    return false;
}

static bool add_under_grant(struct fs_build *build, const struct fs_rule *model,
                            struct fs_rule grant, const char *text)
{
    AUTO_BUFFER struct buffer whole = {0};
    struct fs_glob glob;
    for (size_t i = 0; i < grant.glob.count; i++)
        buffer_printf(&whole, "%s/", grant.glob.parts[i]);
    buffer_add_text(&whole, text);
    if (whole.failed)
        return fail_memory(build->error);
    return glob_compile(buffer_text(&whole), &build->rules->arena, &glob, build->error) &&
           fs_set_add(build->rules, model, grant.base, glob, build->error);
}

/* The write grants are the first rules of the set. */
static bool add_under_grants(struct fs_build *build, const struct fs_rule *model, const char *text)
{
    const struct fs_rules *rules = build->rules;
    for (size_t i = 0; i < rules->count && rules->items[i].effect == FS_ALLOW_WRITE; i++) {
        const struct fs_rule *grant = &rules->items[i];
        bool private = text_equal(grant->base, "/tmp") && !grant->glob.count && !rules->share_tmp;
        if (!grant->link_length && !private && !anchored_above(build, i) &&
            !add_under_grant(build, model, *grant, text))
            return false;
    }
    return true;
}

/* Without a home there is nothing under it to grant or to deny. */
static bool add_choice(struct fs_build *build, const struct fs_rule *model, const char *text,
                       enum list_meaning reading)
{
    const char *folder = build->context->cwd;
    if (text[0] == '~' && (!text[1] || text[1] == '/')) {
        char pattern[PATH_MAX + 1];
        text_format(pattern, sizeof pattern, ".%s", text + 1);
        return !build->home[0] ||
               fs_set_add_pattern(build->rules, model, build->context->home, pattern, build->error);
    }
    return fs_set_add_pattern(build->rules, model, folder, text, build->error) &&
           (reading != AS_WIDE_GLOB || !text_starts(text, "**") ||
            add_under_grants(build, model, text));
}

static bool add_entry(struct fs_build *build, const struct fs_rule *model,
                      enum list_meaning reading)
{
    AUTO_STRVEC struct strvec choices = {0};
    const char *text = model->source.text;
    if (reading == AS_PATH)
        return add_path(build, model, text);
    if (model->effect == FS_ALLOW_SOCKET && text_equal(text, "$SSH_AUTH_SOCK")) {
        const char *agent = context_variable(build->context, "SSH_AUTH_SOCK");
        return !agent || add_path(build, model, agent);
    }
    if (!fs_pattern_valid(text, build->error) || !glob_expand_braces(text, &choices, build->error))
        return false;
    for (size_t i = 0; i < choices.count; i++)
        if (!add_choice(build, model, choices.items[i], reading))
            return false;
    /* Web frameworks have folders called [id], which people name as they see them. */
    bool may_be_name = strchr(text, '[') && !strpbrk(text, "*?") && (*text != '~' || *build->home);
    return !may_be_name || add_path(build, model, text);
}

static bool add_list(struct fs_build *build, const struct list *list)
{
    const struct rule_list *entries = (const void *)((const char *)build->policy + list->offset);
    for (size_t i = 0; i < entries->count; i++) {
        const struct rule *entry = &entries->items[i];
        struct fs_rule model = {.effect = list->effect, .field = list->field, .source = *entry};
        model.rank = rank_of(build->policy, &entry->origin);
        if (!add_entry(build, &model, list->reading))
            return fail_within(build->error, "%s \"%.200s\"", list->field, entry->text);
    }
    return true;
}

bool fs_add_entries(struct fs_build *build)
{
    struct fs_rule tmp = fs_implied(FS_ALLOW_WRITE, FS_RANK_NAME, "filesystem.shareTmp", "/tmp");
    if (build->rules->share_tmp && !add_path(build, &tmp, "/tmp"))
        return false;
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (!add_list(build, &lists[i]))
            return false;
    return true;
}
