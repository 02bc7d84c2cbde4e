/* Turns the entries of a policy's path lists into rules. */
#include "policy/fs/fs_build.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/fs/fs_redirect.h"
#include <string.h>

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
    size_t first = build->rules->count;
    return context_expand(build->context, text, path, build->error) &&
           fs_set_add_resolved(build->rules, model, path, (struct fs_glob){0}, build->error) &&
           fs_redirect_check(build, first);
}

static bool add_pattern(struct fs_build *build, const struct fs_rule *model, const char *folder,
                        const char *pattern)
{
    size_t first = build->rules->count;
    return fs_set_add_pattern(build->rules, model, folder, pattern, build->error) &&
           fs_redirect_check(build, first);
}

/* Whether this grant lies inside the working directory or another write grant. A pattern anchored
 * there already covers it. */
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

/* Adds one alternative of a brace expansion. A path under `~` is skipped if the user has no home
 * folder. A deny or an exception that starts with `**` also applies under every writable path. */
static bool add_choice(struct fs_build *build, const struct fs_rule *model, const char *text)
{
    const char *in_home = path_after_tilde(text);
    char pattern[PATH_MAX + 2]; /* starts with "./", so that a symlinked home gets resolved */
    if (in_home) {
        text_format(pattern, sizeof pattern, "./%s", in_home);
        return !build->home[0] || add_pattern(build, model, build->context->home, pattern);
    }
    return add_pattern(build, model, build->context->cwd, text) &&
           (model->effect > FS_EXCEPT_WRITE || !text_starts(text, "**") ||
            add_under_grants(build, model, text));
}

static bool add_entry(struct fs_build *build, const struct fs_rule *model)
{
    AUTO_STRVEC struct strvec choices = {0};
    const char *text = model->source.text;
    if (model->effect == FS_ALLOW_SOCKET && text_equal(text, "$SSH_AUTH_SOCK")) {
        const char *agent = context_variable(build->context, "SSH_AUTH_SOCK");
        return !agent || add_path(build, model, agent);
    }
    if (!fs_pattern_valid(text, build->error) || !glob_expand_braces(text, &choices, build->error))
        return false;
    for (size_t i = 0; i < choices.count; i++)
        if (!add_choice(build, model, choices.items[i]))
            return false;
    /* Web frameworks have folders with names like [id], and people write those unescaped. So such
     * an entry is also added as a literal path. */
    bool may_be_name = strchr(text, '[') && !strpbrk(text, "*?") && (*text != '~' || *build->home);
    return !may_be_name || add_path(build, model, text);
}

/* The entries of a flag-only field are literal paths, not globs. Verdicts report them under `name`,
 * the policy field that has the same effect. */
static bool add_list(struct fs_build *build, const struct field *field, const char *name)
{
    const struct rule_list *entries = field_value(field, build->policy);
    for (size_t i = 0; i < entries->count; i++) {
        const struct rule *entry = &entries->items[i];
        struct fs_rule model = {.effect = field->effect, .field = name, .source = *entry};
        model.rank = rank_of(build->policy, &entry->origin);
        if (!(field->traits & TRAIT_FLAG_ONLY ? add_path(build, &model, entry->text)
                                              : add_entry(build, &model)))
            return fail_within(build->error, "%s \"%.200s\"", name, entry->text);
    }
    return true;
}

static bool add_effect(struct fs_build *build, enum fs_effect effect)
{
    const char *name = NULL;
    FIELD_EACH (field) {
        if (field->syntax != SYNTAX_PATH || field->effect != effect)
            continue;
        name = name ? name : field->name;
        if (!add_list(build, field, name))
            return false;
    }
    return true;
}

bool fs_add_entries(struct fs_build *build)
{
    struct fs_rule tmp = fs_implied(FS_ALLOW_WRITE, FS_RANK_NAME, "filesystem.shareTmp", "/tmp");
    if (build->rules->share_tmp && !add_path(build, &tmp, "/tmp"))
        return false;
    /* The write grants come first, since denies that start with `**` are anchored at them. */
    for (unsigned i = 0; i < FS_EFFECT_COUNT; i++)
        if (!add_effect(build, (FS_ALLOW_WRITE + i) % FS_EFFECT_COUNT))
            return false;
    return true;
}
