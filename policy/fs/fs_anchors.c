#include "policy/fs/fs_anchors.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/fs/fs_build.h"

/* The two values of fs_rule.anchor that each anchor has, as bits of fs_rule.spares. */
#define PLAIN_AT(anchor) (UINT64_C(1) << 2 * (anchor))
#define DEEP_AT(anchor) (PLAIN_AT(anchor) << 1)
#define DEEP_ANYWHERE UINT64_C(0xaaaaaaaaaaaaaaaa)

static bool add_anchor(struct fs_build *build, const char *folder, uint32_t *set)
{
    struct fs_anchors *anchors = &build->anchors;
    size_t index = 0;
    while (index < anchors->count &&
           (index == FS_ANCHOR_ACCOUNT || !text_equal(anchors->folders[index], folder)))
        index++;
    if (index == FS_MAX_ANCHORS)
        return fail(build->error, "the policy applies to more than %d nested projects",
                    FS_MAX_ANCHORS);
    if (index == anchors->count &&
        !(anchors->folders[anchors->count++] = arena_text(&build->rules->arena, folder)))
        return fail_memory(build->error);
    *set |= 1U << index;
    return true;
}

static bool add_roots(struct fs_build *build, const struct fs_roots *roots, uint32_t *set)
{
    for (size_t i = 0; i < roots->count; i++)
        if (!add_anchor(build, roots->enclosing[i], set))
            return false;
    return add_anchor(build, roots->project, set);
}

bool fs_anchors_init(struct fs_build *build)
{
    struct fs_anchors *anchors = &build->anchors;
    anchors->folders[FS_ANCHOR_START] = build->rules->start;
    if (!text_equal(build->rules->start, build->context->cwd))
        anchors->folders[FS_ANCHOR_CWD] = build->context->cwd;
    anchors->count = FS_ANCHOR_CWD + 1;
    return add_roots(build, &build->roots, &anchors->of_roots);
}

static bool find_account_home(struct fs_build *build)
{
    const char **home = &build->anchors.folders[FS_ANCHOR_ACCOUNT];
    char found[PATH_MAX];
    if (*home)
        return true;
    context_account_home(found);
    *home = arena_text(&build->rules->arena, found);
    return *home || fail_memory(build->error);
}

/* Only the account's home bounds these roots, or HOME could be set so as to hide one. */
static bool find_managed_anchors(struct fs_build *build)
{
    const char *const folders[] = {build->context->cwd, build->context->caller_cwd};
    struct fs_anchors *anchors = &build->anchors;
    struct fs_roots roots;
    char home[PATH_MAX] = "";
    if (anchors->of_managed)
        return true;
    if (!find_account_home(build))
        return false;
    if (*anchors->folders[FS_ANCHOR_ACCOUNT])
        path_resolve(anchors->folders[FS_ANCHOR_ACCOUNT], NULL, home);
    anchors->of_managed = anchors->of_roots;
    for (size_t i = 0; i < COUNT_OF(folders) && *folders[i]; i++) {
        if (i == 0 && text_equal(home, build->home))
            continue;
        if (!fs_roots_find(&roots, build->policy, folders[i], home, &build->rules->arena))
            return fail_memory(build->error);
        if (!add_anchor(build, folders[i], &anchors->of_managed) ||
            !add_roots(build, &roots, &anchors->of_managed))
            return false;
    }
    return true;
}

/* The sources come parents first, so the policies that extend a file are among the later ones. */
static bool find_source_anchors(struct fs_build *build, const struct policy_source *source)
{
    const struct policy *policy = build->policy;
    struct fs_anchors *anchors = &build->anchors;
    char root[PATH_MAX];
    if (source == anchors->source)
        return true;
    anchors->source = source;
    anchors->of_source = anchors->of_own_policy = 0;
    if (!source || source->kind == SOURCE_TEMPLATE || source->of_user || !policy_project(policy))
        return true;
    for (; source < policy->sources + policy->source_count; source++) {
        if (!fs_root_of_source(source, build->context->cwd, build->home, root))
            continue;
        if (!add_anchor(build, root, &anchors->of_source))
            return false;
        if (!anchors->of_own_policy)
            anchors->of_own_policy = anchors->of_source;
    }
    return true;
}

bool fs_anchors_of(struct fs_build *build, const struct fs_rule *model, const char *text,
                   uint32_t *set)
{
    const struct origin *origin = &model->source.origin;
    const struct fs_anchors *anchors = &build->anchors;
    *set = 0;
    if (!find_source_anchors(build,
                             origin->managed ? NULL : policy_source_of(build->policy, origin)))
        return false;
    if (path_after_tilde(text)) {
        if (origin->managed && !find_account_home(build))
            return false;
        const char *account = anchors->folders[FS_ANCHOR_ACCOUNT];
        if (origin->managed && *account && !text_equal(account, build->context->home))
            *set = 1U << FS_ANCHOR_ACCOUNT;
        return true;
    }
    if (origin->managed && !find_managed_anchors(build))
        return false;
    *set = 1U << FS_ANCHOR_START | (anchors->folders[FS_ANCHOR_CWD] ? 1U << FS_ANCHOR_CWD : 0) |
           anchors->of_source | (origin->managed ? anchors->of_managed : 0);
    if (!anchors->of_source || (origin->repeated && model->effect <= FS_DENY_WRITE))
        *set |= anchors->of_roots;
    return true;
}

static uint64_t spared_by_twin(const struct fs_build *build, unsigned anchor)
{
    const struct fs_anchors *anchors = &build->anchors;
    unsigned cwd = anchors->folders[FS_ANCHOR_CWD] ? FS_ANCHOR_CWD : FS_ANCHOR_START;
    uint64_t lifted = PLAIN_AT(anchor) | DEEP_AT(anchor);
    if (anchors->of_own_policy >> anchor & 1)
        lifted |= DEEP_ANYWHERE;
    if (anchors->of_roots >> anchor & 1 && !(anchors->of_roots >> cwd & 1))
        lifted |= DEEP_AT(cwd);
    return ~lifted;
}

struct fs_rule fs_anchors_model(const struct fs_build *build, const struct fs_rule *model,
                                const char *text, unsigned anchor)
{
    struct fs_rule rule = *model;
    bool deep = text_starts(text, "**") || text_starts(text, "./**");
    bool own = build->anchors.of_own_policy >> anchor & 1;
    rule.anchor = 2 * anchor + (rule.effect <= FS_DENY_WRITE ? deep : own);
    if (rule.effect <= FS_DENY_WRITE)
        return rule;
    if (anchor != FS_ANCHOR_START)
        rule.spares = spared_by_twin(build, anchor);
    else if (!path_after_tilde(text))
        rule.spares = ~(PLAIN_AT(anchor) | PLAIN_AT(FS_ANCHOR_ACCOUNT) | DEEP_ANYWHERE);
    else if (rule.source.origin.managed)
        rule.spares = PLAIN_AT(FS_ANCHOR_ACCOUNT);
    return rule;
}

/* Whether `outer` refuses every path that `inner` does. */
static bool supersedes(const struct fs_rules *rules, const struct fs_rule *outer,
                       const struct fs_rule *inner)
{
    if (outer->anchor == inner->anchor || outer->link_length || inner->link_length ||
        outer->base_length >= inner->base_length || !fs_contains(outer, inner) ||
        fs_is_sandbox_private(rules, inner->base))
        return false;
    FS_EACH (exception, rules, FS_EXCEPT_READ, FS_EXCEPT_WRITE)
        if (fs_lifts(exception, outer) && !fs_lifts(exception, inner) &&
            fs_may_overlap(exception, inner))
            return false;
    return true;
}

static bool same_entry(const struct fs_rule *one, const struct fs_rule *other)
{
    return one->source.text == other->source.text && one->effect == other->effect &&
           one->rank == other->rank;
}

/* The rules of one entry lie next to each other. */
static bool is_superseded(const struct fs_rules *rules, const struct fs_rule *deny)
{
    const struct fs_rule *other = deny, *end = rules->items + rules->count;
    while (other > rules->items && same_entry(other - 1, deny))
        other--;
    for (; other < end && same_entry(other, deny); other++)
        if (supersedes(rules, other, deny))
            return true;
    return false;
}

struct exception_query {
    const struct fs_rules *rules;
    const struct fs_rule *exception;
};

static bool is_lifted_by(const void *context, size_t number)
{
    const struct exception_query *query = context;
    const struct fs_rule *deny = &query->rules->items[number];
    return fs_lifts(query->exception, deny) && fs_may_overlap(query->exception, deny);
}

static bool drop_idle_twins(const struct fs_rules *rules, bool *dropped)
{
    AUTO_FS_INDEX struct fs_index denies = {0};
    FS_EACH (exception, rules, FS_EXCEPT_READ, FS_EXCEPT_WRITE) {
        if (!fs_is_twin(exception))
            continue;
        if (!denies.entries) {
            if (!fs_index_start(&denies, rules->count))
                return false;
            FS_EACH (deny, rules, FS_DENY_READ, FS_DENY_WRITE)
                fs_index_add(&denies, deny->base, (size_t)(deny - rules->items));
            fs_index_sort(&denies);
        }
        dropped[exception - rules->items] =
            !fs_index_any(&denies, exception->base, FS_INDEX_ABOVE_AND_BELOW, is_lifted_by,
                          &(struct exception_query){rules, exception});
    }
    return true;
}

bool fs_anchors_prune(struct fs_build *build)
{
    struct fs_rules *rules = build->rules;
    size_t kept = 0;
    AUTO_FREE bool *dropped = calloc(rules->count + 1, sizeof *dropped);
    if (!dropped || !drop_idle_twins(rules, dropped))
        return fail_memory(build->error);
    FS_EACH (deny, rules, FS_DENY_READ, FS_DENY_WRITE)
        dropped[deny - rules->items] = !(deny->flags & FS_IMPLIED) && is_superseded(rules, deny);
    for (size_t i = 0; i < rules->count; i++)
        if (!dropped[i])
            rules->items[kept++] = rules->items[i];
    bool changed = kept < rules->count;
    rules->count = kept;
    return !changed || fs_set_sort(rules, build->error);
}
