/* Turns the entries of a policy's path lists into rules. */
#include "policy/fs/fs_build.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/fs/fs_lapse.h"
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

static bool add_path(struct fs_build *build, const struct fs_rule *model, const char *folder,
                     const char *text)
{
    char path[PATH_MAX];
    size_t first = build->rules->count;
    return context_expand_from(build->context, folder, text, path, build->error) &&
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

struct grant_query {
    const struct fs_rule *items;
    size_t index;
};

static bool encloses_grant(const void *context, size_t i)
{
    const struct grant_query *query = context;
    const struct fs_rule *other = &query->items[i], *grant = &query->items[query->index];
    return i != query->index && !other->link_length && !text_equal(other->base, "/tmp") &&
           fs_covers(other, grant->base) &&
           (i < query->index || grant->glob.count || !fs_covers(grant, other->base));
}

/* Whether this grant lies inside the folder where relative paths start, or another write grant. A
 * pattern anchored there already covers it. */
static bool anchored_above(const struct fs_build *build, size_t index)
{
    const char *base = build->rules->items[index].base;
    return path_within(base, build->rules->start) ||
           fs_index_any(&build->grants, base, FS_INDEX_ABOVE, encloses_grant,
                        &(struct grant_query){build->rules->items, index});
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
        bool private =
            text_equal(grant->base, "/tmp") && !grant->glob.count && !fs_tmp_is_shared(build);
        if (!grant->link_length && !private && !anchored_above(build, i) &&
            !add_under_grant(build, model, *grant, text))
            return false;
    }
    return true;
}

/* Adds a path, or one alternative of a brace expansion, at a resolved folder. */
typedef bool add_at(struct fs_build *build, const struct fs_rule *model, const char *folder,
                    const char *text);

/* A path under `~` is skipped if the user has no home folder. */
static bool add_in_home(struct fs_build *build, const struct fs_rule *model, add_at *add,
                        const char *home, const char *text)
{
    char relative[PATH_MAX + 2]; /* starts with "./", so that a symlinked home gets resolved */
    text_format(relative, sizeof relative, "./%s", path_after_tilde(text));
    return !*home || add(build, model, home, relative);
}

/* What a template hides or shows in ~/.config, it also does where XDG_CONFIG_HOME has moved it. */
static bool add_in_moved_config(struct fs_build *build, const struct fs_rule *model, add_at *add,
                                const char *text)
{
    static const char prefix[] = "~/.config/";
    const struct context *context = build->context;
    char usual[PATH_MAX], relative[PATH_MAX + 2];
    if ((model->effect != FS_DENY_READ && model->effect != FS_ALLOW_READ) ||
        !origin_is_template(&model->source.origin) || !text_starts(text, prefix) ||
        !context->config_home[0] ||
        (path_join(usual, context->home, ".config") && text_equal(usual, context->config_home)))
        return true;
    text_format(relative, sizeof relative, "./%s", text + strlen(prefix));
    return add(build, model, context->config_home, relative);
}

static bool add_once(struct fs_build *build, const struct fs_rule *model, add_at *add,
                     const char *text)
{
    bool typed = origin_is_flag(&model->source.origin);
    if (path_after_tilde(text))
        return add_in_home(build, model, add, *build->home ? build->context->home : "", text) &&
               add_in_moved_config(build, model, add, text);
    return add(build, model, typed ? build->context->cwd : build->rules->start, text);
}

/* A deny or an exception that starts with `**` also applies under every writable path. */
static bool add_anchored(struct fs_build *build, const struct fs_rule *model, add_at *add,
                         const char *text)
{
    uint32_t set;
    if (model->effect > FS_EXCEPT_WRITE || *text == '/')
        return add_once(build, model, add, text);
    if (!fs_anchors_of(build, model, text, &set))
        return false;
    struct fs_rule first = fs_anchors_model(build, model, text, FS_ANCHOR_START);
    if (!add_once(build, &first, add, text) ||
        (text_starts(text, "**") && !add_under_grants(build, &first, text)))
        return false;
    for (unsigned anchor = FS_ANCHOR_START + 1; anchor < build->anchors.count; anchor++) {
        if (!(set >> anchor & 1))
            continue;
        struct fs_rule twin = fs_anchors_model(build, model, text, anchor);
        const char *folder = build->anchors.folders[anchor];
        if (!(anchor == FS_ANCHOR_ACCOUNT ? add_in_home(build, &twin, add, folder, text)
                                          : add(build, &twin, folder, text)))
            return false;
    }
    return true;
}

static bool names_agent_socket(const struct fs_rule *rule)
{
    return rule->effect == FS_ALLOW_SOCKET && text_equal(rule->source.text, "$SSH_AUTH_SOCK");
}

bool fs_entry_is_relative(const struct fs_rule *rule)
{
    return !strchr("/~", rule->source.text[0]) && !names_agent_socket(rule);
}

static bool add_entry(struct fs_build *build, const struct fs_rule *model)
{
    AUTO_STRVEC struct strvec choices = {0};
    const char *text = model->source.text;
    if (names_agent_socket(model)) {
        const char *agent = context_variable(build->context, "SSH_AUTH_SOCK");
        return !agent || add_path(build, model, build->context->cwd, agent);
    }
    if (!fs_pattern_valid(text, build->error) || !glob_expand_braces(text, &choices, build->error))
        return false;
    for (size_t i = 0; i < choices.count; i++)
        if (!add_anchored(build, model, add_pattern, choices.items[i]))
            return false;
    /* Web frameworks have folders with names like [id], and people write those unescaped. So such
     * an entry is also added as a literal path. */
    bool may_be_name = strchr(text, '[') && !strpbrk(text, "*?");
    return !may_be_name || add_anchored(build, model, add_path, text);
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
        model.flags = fs_template_flags(&model);
        if (!(field->traits & TRAIT_FLAG_ONLY
                  ? add_path(build, &model, build->context->cwd, entry->text)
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
    if (build->rules->share_tmp && !add_path(build, &tmp, "/", "/tmp"))
        return false;
    /* The write grants come first, since denies that start with `**` are anchored at them. */
    if (!add_effect(build, FS_ALLOW_WRITE))
        return false;
    if (!fs_index_start(&build->grants, build->rules->count))
        return fail_memory(build->error);
    for (size_t i = 0; i < build->rules->count; i++)
        fs_index_add(&build->grants, build->rules->items[i].base, i);
    fs_index_sort(&build->grants);
    bool ok = true;
    for (unsigned i = 1; ok && i < FS_EFFECT_COUNT; i++)
        ok = add_effect(build, (FS_ALLOW_WRITE + i) % FS_EFFECT_COUNT);
    fs_index_free(&build->grants);
    return ok;
}
