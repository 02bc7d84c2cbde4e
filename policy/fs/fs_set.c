#include "policy/fs/fs_set.h"

#include "base/path.h"
#include "base/path_resolve.h"
#include "base/text.h"
#include <string.h>

void fs_set_release(struct fs_rules *rules)
{
    for (size_t effect = 0; effect < FS_EFFECT_COUNT; effect++)
        fs_index_free(&rules->by_base[effect]);
    strvec_free(&rules->git_keys);
    arena_free(&rules->arena);
}

void fs_rules_free(struct fs_rules *rules)
{
    if (!rules)
        return;
    fs_set_release(rules);
    free(rules);
}

struct fs_rule fs_implied(enum fs_effect effect, unsigned rank, const char *field, const char *text)
{
    return (struct fs_rule){
        .effect = effect, .rank = rank, .flags = FS_IMPLIED, .field = field, .source.text = text};
}

static bool append_rule(struct fs_rules *rules, const struct fs_rule *rule, struct error *error)
{
    if (rules->count == FS_MAX_RULES)
        return fail(error, "the filesystem rules come to more than %d paths; name folders instead",
                    FS_MAX_RULES);
    struct fs_rule *items = arena_grow(&rules->arena, rules->items, rules->count, sizeof *items);
    if (!items || !rule->base)
        return fail_memory(error);
    rules->items = items;
    items[rules->count] = *rule;
    items[rules->count].bloom = fs_bloom_of_glob(rule->base, &rule->glob);
    items[rules->count++].base_length = strlen(rule->base);
    return true;
}

bool fs_set_add(struct fs_rules *rules, const struct fs_rule *model, const char *base,
                struct fs_glob glob, struct error *error)
{
    struct fs_rule rule = *model;
    rule.base = arena_text(&rules->arena, base);
    rule.glob = glob;
    return append_rule(rules, &rule, error);
}

struct spelling {
    struct fs_rules *rules;
    struct fs_rule model;
    struct fs_glob glob;
    struct error *error;
    bool failed;
};

static bool add_spelling(void *context, const struct path_link *link)
{
    struct spelling *spelling = context;
    spelling->model.link_length = link->length;
    spelling->failed =
        spelling->failed || !fs_set_add(spelling->rules, &spelling->model, link->spelling,
                                        spelling->glob, spelling->error);
    return true;
}

bool fs_set_add_resolved(struct fs_rules *rules, const struct fs_rule *model, const char *base,
                         struct fs_glob glob, struct error *error)
{
    char resolved[PATH_MAX];
    struct spelling spelling = {rules, *model, glob, error, false};
    struct path_resolver resolver = {
        .visit = add_spelling, .context = &spelling, .known = {rules->known[0], rules->known[1]}};
    path_resolve(base, &resolver, resolved);
    spelling.model.link_length = 0;
    return !spelling.failed && fs_set_add(rules, &spelling.model, resolved, glob, error);
}

static bool add_alternative(struct fs_rules *rules, const struct fs_rule *model, const char *folder,
                            char *text, struct error *error)
{
    char base[PATH_MAX];
    struct fs_glob glob;
    size_t literal = glob_literal_length(text);
    if (!glob_compile(text + literal, &rules->arena, &glob, error))
        return false;
    text[literal] = '\0';
    glob_unescape(text);
    if (!path_join(base, folder, text))
        return fail(error, "the path is longer than %d bytes", PATH_MAX - 1);
    /* A grant that no user wrote must not follow a symlink, which an earlier run may have
     * planted. */
    if (literal && !(model->flags & FS_IMPLIED && model->effect == FS_ALLOW_WRITE))
        return fs_set_add_resolved(rules, model, base, glob, error);
    path_clean(base);
    return fs_set_add(rules, model, base, glob, error);
}

bool fs_set_add_pattern(struct fs_rules *rules, const struct fs_rule *model, const char *folder,
                        const char *pattern, struct error *error)
{
    AUTO_STRVEC struct strvec choices = {0};
    if (!glob_expand_braces(pattern, &choices, error))
        return false;
    for (size_t i = 0; i < choices.count; i++)
        if (!add_alternative(rules, model, folder, choices.items[i], error))
            return false;
    return true;
}

static int by_precedence(const void *left, const void *right)
{
    const struct fs_rule *a = *(const struct fs_rule *const *)left;
    const struct fs_rule *b = *(const struct fs_rule *const *)right;
    if (a->effect != b->effect)
        return a->effect < b->effect ? -1 : 1;
    if (a->rank != b->rank)
        return a->rank > b->rank ? -1 : 1;
    return (a > b) - (a < b);
}

/* Without memory for the index, the effect's rules are scanned. */
static void index_effect(struct fs_rules *rules, size_t effect)
{
    struct fs_index *index = &rules->by_base[effect];
    size_t first = rules->first[effect], end = rules->first[effect + 1];
    fs_index_free(index);
    if (end - first <= FS_MOST_UNINDEXED || !fs_index_start(index, end - first))
        return;
    for (size_t i = first; i < end; i++)
        fs_index_add(index, rules->items[i].base, i);
    fs_index_sort(index);
}

bool fs_set_sort(struct fs_rules *rules, struct error *error)
{
    size_t count = rules->count;
    AUTO_FREE const struct fs_rule **order = calloc(count + 1, sizeof(const struct fs_rule *));
    AUTO_FREE struct fs_rule *unsorted = calloc(count + 1, sizeof *unsorted);
    if (!order || !unsorted)
        return fail_memory(error);
    for (size_t i = 0; i < count; i++) {
        unsorted[i] = rules->items[i];
        order[i] = &unsorted[i];
    }
    qsort(order, count, sizeof(const struct fs_rule *), by_precedence);
    memset(rules->first, 0, sizeof rules->first);
    for (size_t i = 0; i < count; i++) {
        rules->items[i] = *order[i];
        for (size_t later = order[i]->effect + 1; later <= FS_EFFECT_COUNT; later++)
            rules->first[later]++;
    }
    for (size_t effect = 0; effect < FS_EFFECT_COUNT; effect++)
        index_effect(rules, effect);
    return true;
}

static struct fs_rules *sort_or_free(struct fs_rules *rules, bool ok, struct error *error)
{
    if (ok && fs_set_sort(rules, error))
        return rules;
    fs_rules_free(rules);
    return NULL;
}

struct fs_rules *fs_rules_copy(const struct fs_rules *rules, struct error *error)
{
    struct fs_rules *copy = calloc(1, sizeof *copy);
    if (!copy)
        return sort_or_free(NULL, fail_memory(error), error);
    copy->reads_need_grant = rules->reads_need_grant;
    copy->share_tmp = rules->share_tmp;
    copy->cwd = rules->cwd;
    strvec_add_all(&copy->git_keys, (const char *const *)rules->git_keys.items);
    bool ok = !copy->git_keys.failed || fail_memory(error);
    for (size_t i = 0; ok && i < rules->count; i++)
        ok = append_rule(copy, &rules->items[i], error);
    return sort_or_free(copy, ok, error);
}

static void encode_rule(const struct fs_rule *rule, struct buffer *out)
{
    buffer_add_u8(out, (uint8_t)rule->effect);
    buffer_add_string(out, rule->base);
    buffer_add_u16(out, (uint16_t)rule->link_length);
    buffer_add_u16(out, (uint16_t)rule->rank);
    buffer_add_u16(out, (uint16_t)rule->flags);
    buffer_add_u8(out, (uint8_t)rule->anchor);
    buffer_add_u64(out, rule->spares);
    buffer_add_string(out, rule->field);
    buffer_add_string(out, rule->source.text);
    buffer_add_string(out, rule->source.origin.file);
    buffer_add_u32(out, rule->source.origin.line);
    buffer_add_u32(out, rule->source.origin.column);
    buffer_add_u8(out, rule->source.origin.managed);
    buffer_add_u8(out, (uint8_t)rule->glob.count);
    for (size_t i = 0; i < rule->glob.count; i++)
        buffer_add_string(out, rule->glob.parts[i]);
}

void fs_rules_encode(const struct fs_rules *rules, struct buffer *out)
{
    buffer_add_u8(out, rules->reads_need_grant);
    buffer_add_u8(out, rules->share_tmp);
    buffer_add_string(out, rules->cwd);
    strvec_encode(&rules->git_keys, out);
    buffer_add_u32(out, (uint32_t)rules->count);
    for (size_t i = 0; i < rules->count; i++)
        encode_rule(&rules->items[i], out);
}

static bool decode_rule(struct fs_rules *rules, struct cursor *in, struct error *error)
{
    struct fs_rule rule = {.effect = cursor_u8(in)};
    rule.base = cursor_string(in);
    rule.link_length = cursor_u16(in);
    rule.rank = cursor_u16(in);
    rule.flags = cursor_u16(in);
    rule.anchor = cursor_u8(in);
    rule.spares = cursor_u64(in);
    rule.field = cursor_string(in);
    rule.source.text = cursor_string(in);
    rule.source.origin.file = cursor_string(in);
    rule.source.origin.line = cursor_u32(in);
    rule.source.origin.column = cursor_u32(in);
    rule.source.origin.managed = cursor_u8(in);
    rule.glob.count = cursor_u8(in);
    const char **parts = arena_alloc(&rules->arena, rule.glob.count + 1, sizeof *parts);
    if (!parts)
        return fail_memory(error);
    for (size_t i = 0; i < rule.glob.count; i++) {
        parts[i] = cursor_string(in);
        in->failed |= !parts[i];
    }
    rule.glob.parts = parts;
    if (in->failed || !rule.base || rule.effect >= FS_EFFECT_COUNT ||
        rule.glob.count > GLOB_MAX_PARTS || rule.anchor >= CHAR_BIT * sizeof rule.spares)
        return fail(error, "the filesystem rules arrived damaged");
    return append_rule(rules, &rule, error);
}

struct fs_rules *fs_rules_decode(struct cursor *in, struct error *error)
{
    struct fs_rules *rules = calloc(1, sizeof *rules);
    if (!rules)
        return sort_or_free(NULL, fail_memory(error), error);
    rules->reads_need_grant = cursor_u8(in);
    rules->share_tmp = cursor_u8(in);
    rules->cwd = cursor_string(in);
    in->failed |= !rules->cwd || !strvec_decode(&rules->git_keys, in);
    uint32_t count = cursor_u32(in);
    bool ok = !in->failed || fail(error, "the filesystem rules arrived damaged");
    for (uint32_t i = 0; ok && i < count; i++)
        ok = decode_rule(rules, in, error);
    return sort_or_free(rules, ok, error);
}
