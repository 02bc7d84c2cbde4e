/* Operations on a policy's lists, in time linear in their length. A list's items live in an arena.
 * Functions that change a list return false only if memory runs out. */
#pragma once

#include "base/table.h"
#include "policy/core/field.h"

#define RULE_MAX_NOTES 50

bool rule_list_add(struct rule_list *list, struct arena *arena, struct rule rule) MUST_USE;
bool rule_list_append(struct rule_list *list, struct arena *arena, const struct rule_list *more)
    MUST_USE;
/* Whether an entry is spelled exactly so. */
bool rule_list_has(const struct rule_list *list, const char *text);
/* Adds "FILE:LINE: message". Past the limit, one last line says that there are more. */
bool rule_list_note(struct rule_list *notes, struct arena *arena, struct origin origin,
                    const char *format, ...) PRINTF_LIKE(4, 5) MUST_USE;
/* Adds a warning which means that a rule has no effect. A strict load fails on it. */
bool rule_warn_unenforced(struct policy *policy, struct origin origin, const char *format, ...)
    PRINTF_LIKE(3, 4) MUST_USE;
/* A printable line for each message, after `indent`. */
void rule_list_print(const struct rule_list *notes, const char *indent, struct buffer *out);
/* Removes duplicates from every list, keeping the first. For variables, and for denies and
 * exceptions of paths and variables, the last duplicate is kept, in the position of the first. So
 * is a file's copy of a template's command deny. */
bool rule_lists_unique(struct policy *policy) MUST_USE;

/* Whether the command rule `words` is a prefix of `text`, in whole words as they are spelled. */
bool rule_words_lead(const char *words, const char *text);

/* A set of entries, which it borrows. Hosts are compared in canonical form, variables by name. */
struct rule_set {
    const struct field *field;
    struct table table;
    struct arena arena;
};

bool rule_set_init(struct rule_set *set, const struct field *field, const struct rule_list *list)
    MUST_USE;
void rule_set_free(struct rule_set *set);
#define AUTO_RULE_SET __attribute__((cleanup(rule_set_free)))
const struct rule *rule_set_find(const struct rule_set *set, const char *text);
/* Keeps only the entries that are in the set, or only those that aren't. */
void rule_list_filter(struct rule_list *list, const struct rule_set *set, bool keep_members);
