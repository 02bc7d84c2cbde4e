/* The outcome of checking something against the rules, with the rule that decided it. Its strings
 * are static or belong to those rules. A zeroed verdict denies. */
#pragma once

#include "base/buffer.h"
#include "policy/core/policy.h"

enum verdict_outcome {
    VERDICT_DENY,
    VERDICT_ALLOW,
    VERDICT_ASK,      /* an unlisted host under defaultAction "ask" */
    VERDICT_UPSTREAM, /* an unlisted host under defaultAction "proxy" */
};

enum verdict_kind {
    KIND_URL,
    KIND_READ,
    KIND_WRITE,
    KIND_COMMAND,
    /* Only queries and the summary have the rest. They never reach the audit log. */
    KIND_ENV,
    KIND_SOCKET,
    KIND_REQUEST, /* in a record, a request is of KIND_URL */
    KIND_PACKAGE, /* and so is a download */
    KIND_GIT,     /* and what git does over HTTPS */
    KIND_LAST = KIND_GIT
};

/* Which kind of `picket allow` would lift a denial. */
enum verdict_grant {
    GRANT_NONE,
    GRANT_DOMAIN,
    GRANT_LOCAL,
    GRANT_READ,
    GRANT_WRITE,
    GRANT_COMMAND,
    GRANT_ENV,        /* the value is a variable's name */
    GRANT_SOCKET,     /* the path of a Unix socket */
    GRANT_GIT_CONFIG, /* a key, for a refused write of .git/config */
    GRANT_REQUEST,    /* an entry for allowedRequests */
    GRANT_PACKAGE,    /* KIND:NAME[@VERSION] */
    GRANT_GIT,        /* as git_action_format gives it */
    GRANT_SSH,        /* a host */
    GRANT_SSH_COMMAND,
    GRANT_LAST = GRANT_SSH_COMMAND
};

struct verdict {
    enum verdict_outcome outcome;
    enum verdict_kind kind;
    const char *rule; /* the field that decided, or that lacks an entry: "filesystem.denyWrite" */
    const char *pattern; /* the entry that matched, as written; NULL if none did */
    struct origin origin;
    const char *reason; /* of a denial, in a few words: "no rule allows it" */
    enum verdict_grant grant;
    const char *advice; /* what to change when no grant would help; may be NULL */
};

static inline bool verdict_allows(const struct verdict *verdict)
{
    return verdict->outcome == VERDICT_ALLOW;
}

/* Builds the verdict for a matching entry of a field. A managed denial offers no grant. */
struct verdict verdict_of_rule(enum verdict_outcome outcome, enum verdict_kind kind,
                               const char *field, const struct rule *rule,
                               enum verdict_grant grant);

const char *verdict_kind_name(enum verdict_kind kind);
bool verdict_kind_parse(const char *name, enum verdict_kind *kind) MUST_USE;
/* The word that follows `picket allow`; NULL for GRANT_NONE. */
const char *verdict_grant_name(enum verdict_grant grant);
/* "file:line", a flag, or "default". */
void origin_describe(const struct origin *origin, struct buffer *out);
/* Appends the deciding rule, as in `network.deniedDomains "*.a.test" at /p/fence.json:3`. If no
 * entry matched, appends the reason instead. */
void verdict_describe(const struct verdict *verdict, struct buffer *out);
/* Appends the `picket allow` command that lifts a denial, quoted for a shell. If there is none,
 * appends the verdict's advice, if any. `value` is the host, port, path or command to grant. */
void verdict_suggest(const struct verdict *verdict, const char *value, struct buffer *out);
/* The members of a verdict's JSON form, without the braces. `suggestion` may be NULL. */
void verdict_add_members(const struct verdict *verdict, const char *subject, const char *suggestion,
                         struct buffer *out);
/* `,"name":"text"`, unless the text is NULL or empty. */
void verdict_add_member(struct buffer *out, const char *name, const char *text);
