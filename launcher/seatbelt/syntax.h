/* The profile language: strings, filters and rules. All text that a user chose passes through here,
 * and stays inside its string. Each function appends, and leaves a failure in its output. */
#pragma once

#include "policy/fs/fs_rules.h"

/* Seatbelt matches bytes where a glob matches characters, so `?` and `[...]` are exact only for
 * printable ASCII. Beyond that, a filter errs in the direction that allows less. */
enum sbpl_match {
    SBPL_WIDE = 1,  /* may match more than the glob: for a deny */
    SBPL_FOLD = 2,  /* for a deny: ignores letter case, as APFS does */
    SBPL_EXACT = 4, /* the path itself, and not what is in it */
};

void sbpl_add_string(struct buffer *out, const char *text);
/* `(name "text")`. */
void sbpl_add_filter(struct strvec *filters, const char *name, const char *text);
/* Matches `glob` under `base`. A filter that is in the list already is not added again. */
void sbpl_add_path(struct strvec *filters, const char *base, struct fs_glob glob, unsigned how);

struct sbpl_rule {
    const char *head;            /* "allow file-read*" */
    const char *condition;       /* a filter that must match too; may be NULL */
    const struct strvec *unless; /* filters that must not; may be NULL */
    const char *tag;             /* for the system log; may be NULL */
};

/* Writes a rule that matches any of `filters`, or nothing if there are none, and empties them. */
void sbpl_add_rule(struct buffer *out, const struct sbpl_rule *rule, struct strvec *filters);
