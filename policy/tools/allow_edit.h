/* Private to allow.c and its parts. The edit works on a draft of the policy. After each change the
 * draft is loaded and queried again, so the rules themselves decide which entries must be stored.
 */
#pragma once

#include "base/json/jsonc.h"
#include "policy/fs/fs_rules.h"
#include "policy/query.h"
#include "policy/tools/allow.h"
#include "policy/tools/grant_value.h"

struct allow_edit {
    const struct context *context;
    const struct allow_request *request;
    struct allow_result *result;
    char folder[PATH_MAX];
    struct jsonc draft;
    struct ruleset *ruleset; /* of the draft */
    bool set_workspace;
    struct error *error;
};

bool allow_load_draft(struct allow_edit *edit) MUST_USE;
/* Adds a line for the user. Only `value` is escaped. */
void allow_report(struct allow_edit *edit, const char *verb, const char *value, const char *rest,
                  const char *field);
/* Appends an entry to the list with this field name, and reports that. */
bool allow_append(struct allow_edit *edit, const char *name, const char *entry) MUST_USE;
/* Deletes the deny that gave the verdict or, if it is inherited, lists it under `remove`. */
bool allow_drop_deny(struct allow_edit *edit, const struct verdict *verdict) MUST_USE;
/* Fails with the rule that still denies, and what to do about it. */
bool allow_fail_denied(struct allow_edit *edit, const struct verdict *verdict) MUST_USE;
/* Whether the edited file itself lists the entry, as of the last load. */
bool allow_has_entry(const struct allow_edit *edit, const char *name, const char *entry);
/* Whether the rule comes from the value's entry in the edited file. */
bool allow_is_drafted(const struct allow_edit *edit, const struct fs_rule *rule,
                      const struct grant_value *value);
/* Fails if a symlink redirects the entry, which would then be left out of every run. */
bool allow_check_followed(struct allow_edit *edit, const struct grant_value *value) MUST_USE;

/* Edits the draft until it allows one value of the request. In allow_value.c. */
bool allow_add_value(struct allow_edit *edit, const char *text) MUST_USE;
/* Makes one change against the rule that denied the value. In allow_lift.c. */
bool allow_lift_denial(struct allow_edit *edit, const struct query_result *result,
                       const struct grant_value *value) MUST_USE;
