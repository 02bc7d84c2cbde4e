/* This is kept out of ssh_rules.c, since the static init can't look up users or convert Unicode
 * host names. */
#include "policy/exec/ssh/ssh_compiled.h"

#include "base/text.h"
#include <pwd.h>
#include <string.h>
#include <unistd.h>

static const char *canonical_pattern(struct arena *arena, const char *text)
{
    struct host host;
    struct error ignored;
    const char *name = text_starts(text, "*.") ? text + 2 : text;
    bool parsed = !strpbrk(name, "*?") && host_parse(&host, name, strlen(name), &ignored) &&
                  (name == text || !host.is_address);
    if (parsed)
        return arena_printf(arena, "%.*s%s", (int)(name - text), text, host.text);
    return arena_text_n(arena, text, strlen(text) - text_ends(text, "."));
}

static bool add_hosts(struct ssh_hosts *hosts, const struct rule_list *written, struct arena *arena)
{
    struct rule *items = arena_alloc(arena, written->count + 1, sizeof *items);
    *hosts = (struct ssh_hosts){*written, {items, written->count}};
    for (size_t i = 0; items && i < written->count; i++)
        if (!(items[i].text = canonical_pattern(arena, written->items[i].text)))
            return false;
    return items != NULL;
}

static bool add_account(struct ssh_rules *rules)
{
    struct passwd entry, *found = NULL;
    char storage[16384];
    if (getpwuid_r(getuid(), &entry, storage, sizeof storage, &found) != 0)
        found = NULL;
    rules->user = arena_text(&rules->arena, found ? found->pw_name : "");
    rules->home = arena_text(&rules->arena, found ? found->pw_dir : "");
    return rules->user && rules->home;
}

/* Managed entries come first, so it is enough to look at the last one. */
static bool has_unmanaged_entry(const struct rule_list *list)
{
    return list->count && !list->items[list->count - 1].origin.managed;
}

/* Managed denies apply even if the user has set no list of hosts. In that case nothing else is
 * restricted. */
static bool build_from_section(struct ssh_rules *rules, const struct policy_ssh *ssh)
{
    bool by_user = rules->gateway || has_unmanaged_entry(&ssh->allowed_hosts) ||
                   has_unmanaged_entry(&ssh->denied_hosts);
    bool by_manager = ssh->denied_hosts.count || ssh->inherit_deny.origin.managed ||
                      ssh->allow_all_commands.origin.managed ||
                      (ssh->denied_commands.count && ssh->denied_commands.items->origin.managed);
    rules->in_force = by_user || by_manager;
    if (!rules->in_force)
        return true;
    rules->allow_all =
        ssh->allow_all_commands.on || (!by_user && !ssh->allow_all_commands.origin.managed);
    rules->allow_shell = ssh->allow_shell.on;
    rules->transfers = text_equal(ssh->transfers.text, "both")       ? TRANSFERS_BOTH
                       : text_equal(ssh->transfers.text, "download") ? TRANSFERS_DOWNLOAD
                                                                     : TRANSFERS_NONE;
    rules->inherit_deny = ssh->inherit_deny.on;
    rules->allowed_texts = ssh->allowed_commands;
    rules->denied_texts = ssh->denied_commands;
    return add_hosts(&rules->allowed_hosts, &ssh->allowed_hosts, &rules->arena) &&
           add_hosts(&rules->denied_hosts, &ssh->denied_hosts, &rules->arena) &&
           add_account(rules) && ssh_rules_compile(rules);
}

struct ssh_rules *ssh_rules_build(const struct policy *policy, struct error *error)
{
    struct ssh_rules *rules = calloc(1, sizeof *rules);
    if (rules)
        rules->gateway = policy_uses_gateway(policy);
    if (rules && build_from_section(rules, &policy->ssh))
        return rules;
    ssh_rules_free(rules);
    error_set(error, "out of memory");
    return NULL;
}
