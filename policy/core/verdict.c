#include "policy/core/verdict.h"

#include "base/text.h"

struct verdict verdict_of_rule(enum verdict_outcome outcome, enum verdict_kind kind,
                               const char *field, const struct rule *rule, enum verdict_grant grant)
{
    struct verdict verdict = {
        .outcome = outcome,
        .kind = kind,
        .rule = field,
        .pattern = rule->text,
        .origin = rule->origin,
    };
    if (outcome != VERDICT_DENY)
        return verdict;
    verdict.reason = "a rule denies it";
    if (origin_is_always(&rule->origin))
        verdict.advice = "edit \"always\" in your own policy";
    else if (rule->origin.managed)
        verdict.advice = "ask whoever manages " MANAGED_POLICY;
    else
        verdict.grant = grant;
    return verdict;
}

const char *verdict_kind_name(enum verdict_kind kind)
{
    static const char *const names[] = {
        [KIND_URL] = "url",         [KIND_READ] = "read",       [KIND_WRITE] = "write",
        [KIND_COMMAND] = "command", [KIND_ENV] = "env",         [KIND_SOCKET] = "socket",
        [KIND_REQUEST] = "request", [KIND_PACKAGE] = "package", [KIND_GIT] = "git",
    };
    return names[kind];
}

bool verdict_kind_parse(const char *name, enum verdict_kind *kind)
{
    for (*kind = KIND_URL; *kind <= KIND_LAST; (*kind)++)
        if (text_equal(name, verdict_kind_name(*kind)))
            return true;
    return false;
}

const char *verdict_grant_name(enum verdict_grant grant)
{
    static const char *const words[] = {
        [GRANT_DOMAIN] = "domain",
        [GRANT_LOCAL] = "local",
        [GRANT_READ] = "read",
        [GRANT_WRITE] = "write",
        [GRANT_COMMAND] = "command",
        [GRANT_ENV] = "env",
        [GRANT_SOCKET] = "socket",
        [GRANT_GIT_CONFIG] = "git-config",
        [GRANT_REQUEST] = "request",
        [GRANT_PACKAGE] = "package",
        [GRANT_GIT] = "git",
        [GRANT_SSH] = "ssh",
        [GRANT_SSH_COMMAND] = "ssh-command",
    };
    return words[grant];
}

void origin_describe(const struct origin *origin, struct buffer *out)
{
    buffer_add_text(out, origin->file ? origin_file(origin) : "default");
    if (!origin->file || !origin->line)
        return;
    buffer_add_char(out, ':');
    text_add_number(out, origin->line, 0);
}

void verdict_describe(const struct verdict *verdict, struct buffer *out)
{
    const char *rule = verdict->rule ? verdict->rule : "default";
    if (!verdict->pattern) {
        buffer_add_text(out, verdict->reason ? verdict->reason : rule);
        return;
    }
    buffer_printf(out, "%s \"%s\"", rule, verdict->pattern);
    if (verdict->origin.file) {
        buffer_add_text(out, verdict->origin.line ? " at " : " from ");
        origin_describe(&verdict->origin, out);
    }
    /* Neither a secret's name nor a setting for packages says what was wrong. */
    bool of_packages = text_starts(rule, "packages.") && !text_equal(rule, "packages.deny");
    if ((text_equal(rule, "secrets") || of_packages) && verdict->reason)
        buffer_printf(out, ": %s", verdict->reason);
}

void verdict_suggest(const struct verdict *verdict, const char *value, struct buffer *out)
{
    if (verdict_allows(verdict))
        return;
    if (verdict->grant != GRANT_NONE && value) {
        buffer_printf(out, "picket allow %s %s", verdict_grant_name(verdict->grant),
                      *value == '-' ? "-- " : "");
        text_add_shell(out, value);
    } else if (verdict->advice) {
        buffer_add_text(out, verdict->advice);
    }
}

void verdict_add_member(struct buffer *out, const char *name, const char *text)
{
    if (!text || !*text)
        return;
    buffer_add(out, ",\"", 2);
    buffer_add_text(out, name);
    buffer_add(out, "\":", 2);
    text_add_json(out, text);
}

void verdict_add_members(const struct verdict *verdict, const char *subject, const char *suggestion,
                         struct buffer *out)
{
    static const char *const deferred[] = {[VERDICT_ASK] = "ask", [VERDICT_UPSTREAM] = "upstream"};
    AUTO_BUFFER struct buffer source = {0};
    if (verdict->origin.file)
        origin_describe(&verdict->origin, &source);
    out->failed |= source.failed;
    buffer_add_text(out, verdict_allows(verdict) ? "\"allowed\":true" : "\"allowed\":false");
    verdict_add_member(out, "kind", verdict_kind_name(verdict->kind));
    verdict_add_member(out, "subject", subject);
    verdict_add_member(out, "rule", verdict->rule ? verdict->rule : "default");
    verdict_add_member(out, "pattern", verdict->pattern);
    verdict_add_member(out, "source", source.data);
    verdict_add_member(out, "suggestion", suggestion);
    verdict_add_member(out, "reason", verdict->reason);
    verdict_add_member(out, "deferred", deferred[verdict->outcome]);
}
