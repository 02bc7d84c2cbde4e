#include "policy/tools/collateral.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/exec/command_rules.h"
#include "policy/load/rule_list.h"
#include "policy/query.h"
#include <string.h>

/* A glob that another one covers is left out. */
static void add_glob(struct strvec *out, const char *literal, const struct fs_glob *glob,
                     size_t first)
{
    AUTO_BUFFER struct buffer text = {0};
    glob_escape(&text, literal);
    for (size_t i = first; i < glob->count; i++)
        buffer_printf(&text, "%s%s", text.size ? "/" : "", glob->parts[i]);
    out->failed |= text.failed;
    for (size_t i = out->count; i-- > 0;) {
        if (path_within(buffer_text(&text), out->items[i]))
            return;
        if (path_within(out->items[i], buffer_text(&text)))
            strvec_remove(out, i);
    }
    strvec_add(out, buffer_text(&text));
}

/* Adds what is left of a deny's glob after the components that lead down to `folder`. */
static void add_remainders(const struct fs_rule *deny, const char *folder, struct strvec *out)
{
    const struct fs_glob *glob = &deny->glob;
    glob_state state = glob_start(glob);
    for (const char *at = folder + deny->base_length; *(at += *at == '/');) {
        size_t length = strcspn(at, "/");
        state = glob_step(glob, state, at, length, deny->flags & FS_FOLD, NULL);
        at += length;
    }
    for (size_t i = 0; i < glob->count; i++) {
        if (!(state >> i & 1))
            continue;
        add_glob(out, "", glob, i);
        /* The position after a `**` only says that it may match nothing. */
        i += glob_part_is_deep(glob->parts[i]);
    }
}

/* Whether an exception of the deny's own source already lifts it in all of that place. */
static bool was_lifted(const struct fs_rules *rules, const struct fs_rule *deny,
                       const struct fs_rule *place)
{
    FS_EACH (other, rules, FS_EXCEPT_READ, FS_EXCEPT_WRITE)
        if (other->rank < place->rank && other->rank == deny->rank && fs_lifts(other, deny) &&
            fs_contains(other, place))
            return true;
    return false;
}

void collateral_paths(const struct fs_rules *rules, const struct fs_rule *exception, bool is_folder,
                      struct strvec *out)
{
    FS_EACH (deny, rules, FS_DENY_READ, FS_DENY_WRITE) {
        /* It guards against a spoilt .git beside it, and any .git in the folder stays denied. */
        if (deny->flags & FS_BESIDE_GIT)
            continue;
        bool named = !(deny->flags & FS_IMPLIED) && fs_contains(deny, exception);
        if (named || !fs_lifts(exception, deny) || !fs_may_overlap(exception, deny) ||
            was_lifted(rules, deny, exception))
            continue;
        if (deny->base_length > exception->base_length)
            add_glob(out, deny->base + exception->base_length + 1, &deny->glob, 0);
        else if (is_folder)
            add_remainders(deny, exception->base, out);
    }
}

bool collateral_protection(const struct ruleset *ruleset, const char *path, struct arena *arena,
                           struct verdict *verdict, struct error *error)
{
    struct policy bare = *ruleset->policy;
    char resolved[PATH_MAX];
    bare.filesystem.deny_read.count = bare.filesystem.deny_write.count = 0;
    struct fs_rules *rules = fs_rules_build(&bare, &ruleset->context, error);
    if (!rules)
        return false;
    *verdict = fs_check(rules, FS_WRITE, path, resolved);
    verdict->pattern = arena_text(arena, verdict->pattern ? verdict->pattern : "");
    fs_rules_free(rules);
    return verdict->pattern || fail_memory(error);
}

static bool is_denied(const struct ruleset *ruleset, const char *command, bool *denied,
                      struct error *error)
{
    AUTO_QUERY_RESULT struct query_result result = {0};
    bool ran = query_run(ruleset, &(struct query){KIND_COMMAND, command}, &result, error);
    *denied = text_equal(result.verdict.rule, "command.deny") && !verdict_allows(&result.verdict);
    return ran;
}

/* The words of `deny` after those that it shares with `command`. NULL if it shares none. */
static const char *further_words(const char *command, const char *deny)
{
    const char *rest = NULL;
    for (size_t i = 0; deny[i] && (command[i] == deny[i] || !command[i]); i++) {
        if (deny[i] == ' ')
            rest = deny + i;
        if (!command[i])
            break;
    }
    return rest;
}

static bool denies_only_longer(const struct ruleset *ruleset, struct rule deny, const char *command,
                               bool *found, struct error *error)
{
    AUTO_BUFFER struct buffer longer = {0};
    const struct policy_command section = {
        .deny = {&deny, 1}, .allow = ruleset->policy->command.allow, .use_defaults.set = true};
    struct ruleset alone = *ruleset;
    bool itself = false;
    buffer_printf(&longer, "%s%s", command, further_words(command, deny.text));
    if (longer.failed)
        return fail_memory(error);
    alone.commands = command_rules_build(&section, error);
    bool checked = alone.commands && is_denied(&alone, command, &itself, error) &&
                   (itself || is_denied(&alone, longer.data, found, error));
    command_rules_free(alone.commands);
    return checked;
}

bool collateral_command(const struct ruleset *ruleset, const char *command,
                        const struct rule **found, struct error *error)
{
    const struct rule_list *denies = &ruleset->policy->command.deny;
    *found = NULL;
    for (size_t i = 0; i < denies->count && !*found; i++) {
        const struct rule *deny = &denies->items[i];
        bool lifted = false;
        if (deny->origin.managed || !further_words(command, deny->text))
            continue;
        if (!denies_only_longer(ruleset, *deny, command, &lifted, error))
            return false;
        *found = lifted ? deny : NULL;
    }
    return true;
}
