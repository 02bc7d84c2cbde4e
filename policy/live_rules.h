/* The rules of a running sandbox: those with which it started, but with newer lists of hosts,
 * addresses and local ports. Only those can change, since the proxy judges each connection as it
 * comes, while mounts, Landlock and the environment are fixed at the start. */
#pragma once

#include "policy/core/field.h"
#include "policy/ruleset.h"

/* It borrows the ruleset with which the sandbox started, and nothing else. */
struct live_rules {
    struct ruleset ruleset; /* usable after live_rules_compile */
    struct policy policy;
    struct buffer bytes; /* into which the newer lists point */
    const struct ruleset *first;
};

bool field_is_live(const struct field *field);

/* Takes the live fields from `newer`, and the rest from `first`. */
struct live_rules *live_rules_new(const struct ruleset *first, const struct policy *newer,
                                  struct error *error);
/* Appends an entry to a live list, unless it is there. */
bool live_rules_add(struct live_rules *rules, const struct field *field, const char *entry,
                    struct error *error) MUST_USE;
/* Fails also if the rules would need another kind of network than the sandbox has. */
bool live_rules_compile(struct live_rules *rules, struct error *error) MUST_USE;
void live_rules_free(struct live_rules *rules);

/* Appends the names of the other fields in which the policies differ, separated by commas. Returns
 * false if one of them bears on connections, so that the live fields can't be taken without it. */
bool live_rules_compare(const struct policy *first, const struct policy *newer,
                        struct buffer *names);
/* Whether the live fields have the same entries, in any order. False also if memory runs out. */
bool live_rules_same(const struct policy *one, const struct policy *other);
