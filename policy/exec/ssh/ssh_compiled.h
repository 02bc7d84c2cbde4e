/* What the files that build and apply the ssh rules share. */
#pragma once

#include "policy/exec/command_pattern.h"
#include "policy/exec/ssh/ssh_rules.h"
#include "policy/net/host.h"

struct ssh_hosts {
    struct rule_list written;
    struct rule_list canonical; /* in the same order */
};

enum ssh_transfers {
    TRANSFERS_NONE,
    TRANSFERS_DOWNLOAD,
    TRANSFERS_BOTH
};

struct ssh_rules {
    bool in_force, allow_all, inherit_deny;
    bool gateway, allow_shell;
    enum ssh_transfers transfers;
    struct ssh_hosts allowed_hosts, denied_hosts;
    struct rule_list allowed_texts, denied_texts;
    struct pattern_list allowed_commands, denied_commands;
    const char *user, *home; /* from the user database, where ssh looks them up */
    struct arena arena;
};

/* Makes the patterns from their texts. */
bool ssh_rules_compile(struct ssh_rules *rules) MUST_USE;
/* Converts a name, as ssh would read it, to the canonical form of a struct host. Returns false if
 * it is too long. */
bool ssh_host_canonical(const char *name, char out[HOST_TEXT_SIZE]) MUST_USE;
/* The verdict on a canonical host. `alias`, if not NULL, is another name for it that can be denied.
 */
struct verdict ssh_check_host(const struct ssh_rules *rules, const char *host, const char *alias);
/* Matches a pattern with the wildcards `*` and `?`. */
bool ssh_wildcard_matches(const char *pattern, size_t length, const char *text, bool any_case);
