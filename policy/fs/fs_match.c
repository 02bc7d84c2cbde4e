#include "policy/fs/fs_match.h"

#include "base/path.h"
#include "base/text.h"
#include <string.h>
#include <strings.h>

static bool same_start(const struct fs_rule *rule, const char *path, size_t length)
{
    return (rule->flags & FS_FOLD ? strncasecmp : strncmp)(path, rule->base, length) == 0;
}

static struct fs_match match_glob(const struct fs_rule *rule, const char *path, const char *at)
{
    glob_state state = glob_start(&rule->glob), advanced = 1;
    while (state && !glob_matched(&rule->glob, state)) {
        at += *at == '/';
        if (!*at)
            return (struct fs_match){.may_cover = true, .leads = advanced != 0};
        size_t length = strcspn(at, "/");
        state = glob_step(&rule->glob, state, at, length, rule->flags & FS_FOLD, &advanced);
        at += length;
    }
    return (struct fs_match){.covered = state, .may_cover = state, .length = (size_t)(at - path)};
}

struct fs_match fs_match_rule(const struct fs_rule *rule, const char *path, size_t length)
{
    size_t base = rule->base_length;
    if (length < base) {
        bool above = (length == 1 || rule->base[length] == '/') && same_start(rule, path, length);
        return (struct fs_match){.may_cover = above, .leads = above};
    }
    if ((base > 1 && path[base] && path[base] != '/') || !same_start(rule, path, base))
        return (struct fs_match){0};
    return match_glob(rule, path, path + base);
}

bool fs_covers(const struct fs_rule *rule, const char *path)
{
    return fs_match_rule(rule, path, strlen(path)).covered;
}

bool fs_matches_exactly(const struct fs_rule *rule, const char *path)
{
    struct fs_match match = fs_match_rule(rule, path, strlen(path));
    return match.covered && !path[match.length];
}

static bool same_parts(const char *const *one, const char *const *other, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!text_equal(one[i], other[i]))
            return false;
    return true;
}

bool fs_contains(const struct fs_rule *outer, const struct fs_rule *inner)
{
    const struct fs_glob *wide = &outer->glob, *narrow = &inner->glob;
    /* A template's deny may lapse where the same pattern in a user's file doesn't. */
    if (!(outer->flags & FS_IMPLIED) && inner->effect <= FS_DENY_WRITE &&
        outer->flags & ~inner->flags & (FS_SECRET | FS_REMOVABLE))
        return false;
    if (fs_covers(outer, inner->base))
        return true;
    if (!wide->count || narrow->count + 1 < wide->count || !path_within(inner->base, outer->base))
        return false;
    /* After a leading `**`, it is enough for the inner glob to end in the same parts. */
    if (glob_part_is_deep(wide->parts[0]) &&
        same_parts(wide->parts + 1, narrow->parts + narrow->count + 1 - wide->count,
                   wide->count - 1))
        return true;
    return inner->base_length == outer->base_length && narrow->count >= wide->count &&
           same_parts(wide->parts, narrow->parts, wide->count);
}

bool fs_may_overlap(const struct fs_rule *one, const struct fs_rule *other)
{
    return fs_match_rule(one, other->base, other->base_length).may_cover &&
           fs_match_rule(other, one->base, one->base_length).may_cover;
}

static bool is_sought(const struct fs_search *search, const struct fs_rule *rule)
{
    struct fs_match match = fs_match_rule(rule, search->path, search->length);
    return match.covered && (!search->accepts || search->accepts(search, rule, match.length));
}

/* The index has another order than the set, so this never ends its search. */
static bool keep_if_earlier(const void *context, size_t number)
{
    const struct fs_search *search = context;
    const struct fs_rule *rule = &search->rules->items[number];
    if ((!*search->found || rule < *search->found) && fs_bloom_holds(search->bloom, rule->bloom) &&
        is_sought(search, rule))
        *search->found = rule;
    return false;
}

const struct fs_rule *fs_search_first(struct fs_search search, enum fs_effect effect)
{
    const struct fs_index *index = &search.rules->by_base[effect];
    const struct fs_rule *found = NULL;
    if (index->count) {
        search.found = &found;
        fs_index_any(index, search.path, FS_INDEX_ABOVE, keep_if_earlier, &search);
        return found;
    }
    FS_EACH (rule, search.rules, effect, effect)
        if (fs_bloom_holds(search.bloom, rule->bloom) && is_sought(&search, rule))
            return rule;
    return NULL;
}

const struct fs_rule *fs_find(const struct fs_rules *rules, enum fs_effect effect, const char *path)
{
    return fs_search_first(fs_search_for(rules, path), effect);
}

bool fs_any_near(const struct fs_rules *rules, enum fs_effect effect, const char *path,
                 fs_index_test *test, const void *context)
{
    if (rules->by_base[effect].count)
        return fs_index_any(&rules->by_base[effect], path, FS_INDEX_ABOVE_AND_BELOW, test, context);
    for (size_t number = rules->first[effect]; number < rules->first[effect + 1]; number++)
        if (test(context, number))
            return true;
    return false;
}

static bool may_cover_inside(const void *context, size_t number)
{
    const struct fs_search *search = context;
    return fs_match_rule(&search->rules->items[number], search->path, search->length).may_cover;
}

bool fs_reaches_into(const struct fs_rules *rules, enum fs_effect effect, const char *folder)
{
    return fs_any_near(rules, effect, folder, may_cover_inside,
                       &(struct fs_search){rules, folder, strlen(folder)});
}
