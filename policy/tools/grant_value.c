#include "policy/tools/grant_value.h"

#include "base/path.h"
#include "base/path_resolve.h"
#include "base/text.h"
#include "policy/env_rules.h"
#include "policy/load/field_parse.h"
#include "policy/load/templates.h"
#include "policy/net/domain_set.h"
#include "policy/net/net_rules.h"
#include "policy/packages/package.h"
#include "policy/sensitive.h"
#include "policy/suggest.h"
#include <string.h>

/* While a path is cleaned and resolved, these stand for the wildcards * and ?. */
#define MARKS "\x01\x02"
#define WILDCARDS "*?"
#define SPECIAL "*?[]{}\\"
/* Sample values for querying a wildcard host, or an entry that has no port. */
#define SOME_LABEL "any-name"
#define SOME_PORT 1

static bool parse_domain(struct grant_value *value, const char *text, struct error *error)
{
    struct domain_pattern pattern;
    char subject[ENDPOINT_TEXT_SIZE];
    if (!domain_pattern_parse(&pattern, text, error))
        return false;
    bool bracketed = pattern.port && strchr(pattern.host.text, ':');
    buffer_printf(&value->entry, "%s%s%s%s",
                  pattern.reach == DOMAIN_ANY     ? "*"
                  : pattern.reach == DOMAIN_BELOW ? "*."
                                                  : "",
                  bracketed ? "[" : "", pattern.host.text, bracketed ? "]" : "");
    if (pattern.port)
        buffer_printf(&value->entry, ":%u", (unsigned)pattern.port);
    if (pattern.reach != DOMAIN_EXACT)
        buffer_add_text(&value->subject,
                        pattern.reach == DOMAIN_ANY ? SOME_LABEL ".invalid" : SOME_LABEL ".");
    endpoint_format(&(struct endpoint){pattern.host, pattern.port ? pattern.port : SOME_PORT},
                    subject);
    buffer_add_text(&value->subject, subject);
    return true;
}

/* The subject is one request that the rule matches. */
static bool parse_request(struct grant_value *value, const char *text, struct error *error)
{
    struct request_rule rule;
    if (!request_rule_parse(&rule, text, error))
        return false;
    buffer_add_text(&value->entry, text);
    request_rule_sample(&rule, &value->subject);
    return true;
}

/* The subject is one package that the entry matches. */
static bool parse_package(struct grant_value *value, const char *text, struct error *error)
{
    struct package package;
    char entry[PACKAGE_TEXT_SIZE];
    if (!package_parse(&package, text, true, error))
        return false;
    package_format(&package, entry);
    buffer_add_text(&value->entry, entry);
    if (strchr(entry, '*'))
        *strchr(entry, '*') = 'x';
    buffer_add_text(&value->subject, entry);
    return true;
}

static bool parse_port(struct grant_value *value, const char *text, struct error *error)
{
    uint64_t port;
    if (!field_accept_number(field_find(value->field), text, &port, error))
        return false;
    buffer_printf(&value->entry, "%u", (unsigned)port);
    buffer_printf(&value->subject, "localhost:%u", (unsigned)port);
    return true;
}

/* Replaces wildcards with MARKS. `[*]` is a literal star. Other brackets and braces are literal. */
static bool mark_wildcards(const char *text, char out[PATH_MAX])
{
    size_t length = 0;
    for (; *text && length < PATH_MAX - 1; text++) {
        if (text[0] == '[' && text[1] && strchr(SPECIAL, text[1]) && text[2] == ']') {
            out[length++] = text[1];
            text += 2;
        } else {
            out[length++] = (char)(*text == '*' ? MARKS[0] : *text == '?' ? MARKS[1] : *text);
        }
    }
    out[length] = '\0';
    if (text_ends(out, "/\x01\x01"))
        out[length - 2] = '\0';
    return !*text;
}

static void add_escaped(struct buffer *out, const char *path)
{
    for (; *path; path++) {
        if (strchr(MARKS, *path))
            buffer_add_char(out, WILDCARDS[*path - MARKS[0]]);
        else
            buffer_printf(out, strchr(SPECIAL, *path) ? "\\%c" : "%c", *path);
    }
}

/* Whether the path covers the home folder or one of its parents. A wildcard directly inside such a
 * folder counts as covering it, except after a literal prefix in the home folder itself. */
static bool covers_home(const char *resolved, const char *home)
{
    char base[PATH_MAX];
    size_t length = strcspn(resolved, MARKS);
    text_copy(base, sizeof base, resolved);
    base[length] = '\0';
    bool named = resolved[length] && strlen(path_base(base)) > 1;
    if (resolved[length])
        path_up(base);
    if (text_equal(base, home))
        return !named;
    return text_equal(base, "/") || (*home && path_within(home, base));
}

static void add_shortest(struct buffer *out, const char *path, const char *start, const char *home,
                         const char *real_home)
{
    const char *const folders[] = {start, home, real_home};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        if (strlen(folders[i]) > 1 && path_within(path, folders[i])) {
            buffer_add_char(out, i ? '~' : '.');
            path += strlen(folders[i]);
            break;
        }
    }
    add_escaped(out, path);
}

static bool parse_path(struct grant_value *value, const char *text, const struct context *context,
                       const char *start, struct error *error)
{
    char marked[PATH_MAX], path[PATH_MAX], resolved[PATH_MAX], home[PATH_MAX];
    if (strpbrk(text, MARKS) || !mark_wildcards(text, marked))
        return fail(error, "the path is too long, or holds control characters");
    if (!context_expand(context, marked, path, error))
        return false;
    path_resolve(path, NULL, resolved);
    sensitive_home(context, home);
    if (covers_home(resolved, home))
        return fail(error,
                    "it covers the whole home folder, with every key and start-up file; name "
                    "the folder that the command needs");
    /* After a symlink, `..` leads somewhere other than the text suggests. */
    if (strstr(path, "/.."))
        text_copy(path, sizeof path, resolved);
    path_clean(path);
    add_shortest(&value->entry, path, start, context->home, home);
    if (text_ends(text, "/**"))
        buffer_add_text(&value->entry, "/**");
    buffer_add_text(&value->subject, path);
    return true;
}

static bool parse_socket(struct grant_value *value, const char *text, const struct context *context,
                         const char *start, struct error *error)
{
    const char *agent = context_variable(context, "SSH_AUTH_SOCK");
    if (!text_equal(text, SUGGEST_AGENT) && !suggest_is_agent(context, text))
        return parse_path(value, text, context, start, error);
    buffer_add_text(&value->entry, SUGGEST_AGENT);
    buffer_add_text(&value->subject, agent ? agent : "");
    return true;
}

/* The summary's suggestions come from the sandbox, and a wildcard would open other keys too. */
static bool parse_git_key(struct grant_value *value, const char *text, struct error *error)
{
    struct arena arena = {0};
    if (strchr(text, '*'))
        return fail(error, "name one key; write a wildcard in %s by hand", value->field);
    bool valid = field_accept_text(field_find(value->field), text, &arena, error) != NULL;
    arena_free(&arena);
    buffer_add_text(&value->entry, text);
    return valid;
}

static bool parse_git_action(struct grant_value *value, const char *text, struct error *error)
{
    struct git_action action;
    if (!git_action_parse(&action, text, error))
        return false;
    if (action.deletes)
        return fail(error, "allow the push, and set git.allowDelete by hand");
    value->field = action.pushes ? GIT_PUSH : GIT_FETCH;
    git_remote_format(&action.remote, &value->entry);
    if (action.ref)
        buffer_printf(&value->entry, " %s", action.ref);
    return true;
}

/* For an entry that is stored as it is typed. */
static bool parse_entry(struct grant_value *value, const char *text, struct error *error)
{
    struct arena arena = {0};
    const char *entry = field_accept_text(field_find(value->field), text, &arena, error);
    if (entry)
        buffer_add_text(&value->entry, entry);
    arena_free(&arena);
    return entry != NULL;
}

bool grant_value_parse(struct grant_value *value, enum verdict_grant grant, const char *text,
                       const struct context *context, const char *start, struct error *error)
{
    static const struct grant_value blanks[GRANT_LAST + 1] = {
        [GRANT_DOMAIN] = {"network.allowedDomains", .kind = KIND_URL},
        [GRANT_LOCAL] = {"network.allowLocalOutboundPorts", .kind = KIND_URL},
        [GRANT_REQUEST] = {"network.allowedRequests", .kind = KIND_REQUEST},
        [GRANT_PACKAGE] = {"packages.except", .kind = KIND_PACKAGE},
        [GRANT_READ] = {"filesystem.allowRead", .kind = KIND_READ},
        [GRANT_WRITE] = {"filesystem.allowWrite", .kind = KIND_WRITE},
        [GRANT_COMMAND] = {"command.allow", .kind = KIND_COMMAND},
        [GRANT_ENV] = {"env.except", .kind = KIND_ENV},
        [GRANT_SOCKET] = {"network.allowUnixSockets", .kind = KIND_SOCKET},
        [GRANT_GIT_CONFIG] = {"filesystem.allowGitConfigKeys", .kind = KIND_WRITE},
        [GRANT_GIT] = {GIT_FETCH, .kind = KIND_GIT},
        [GRANT_SSH] = {"ssh.allowedHosts", .kind = KIND_COMMAND},
        [GRANT_SSH_COMMAND] = {"ssh.allowedCommands", .kind = KIND_COMMAND},
    };
    bool parsed = true;
    *value = blanks[grant];
    if (!value->field || !*text)
        return fail(error, "there is nothing to allow");
    if (grant == GRANT_COMMAND || grant == GRANT_ENV) {
        parsed = grant == GRANT_COMMAND || env_name_valid(text, error);
        buffer_add_text(&value->entry, text);
        buffer_add_text(&value->subject, text);
    } else if (grant == GRANT_SOCKET) {
        parsed = parse_socket(value, text, context, start, error);
    } else if (grant == GRANT_PACKAGE) {
        parsed = parse_package(value, text, error);
    } else if (grant == GRANT_REQUEST) {
        parsed = parse_request(value, text, error);
    } else if (grant == GRANT_GIT) {
        parsed = parse_git_action(value, text, error);
    } else if (grant == GRANT_SSH || grant == GRANT_SSH_COMMAND) {
        parsed = parse_entry(value, text, error);
    } else if (grant == GRANT_GIT_CONFIG) {
        parsed = parse_git_key(value, text, error);
    } else if (value->kind == KIND_URL) {
        parsed = (grant == GRANT_DOMAIN ? parse_domain : parse_port)(value, text, error);
    } else {
        parsed = parse_path(value, text, context, start, error);
    }
    return parsed && (!(value->entry.failed || value->subject.failed) || fail_memory(error));
}

void grant_value_free(struct grant_value *value)
{
    buffer_free(&value->entry);
    buffer_free(&value->subject);
}

bool grant_expand_ports(const char *text, struct strvec *ports, struct error *error)
{
    uint64_t first, last;
    const char *dash = strchr(text, '-');
    if (!dash || dash == text) {
        strvec_add(ports, text);
        return !ports->failed || fail_memory(error);
    }
    if (!text_number(text, (size_t)(dash - text), UINT16_MAX, &first) ||
        !text_number(dash + 1, strlen(dash + 1), UINT16_MAX, &last) || !first || last < first)
        return fail(error, "\"%.100s\" is not a range of ports, like 8000-8010", text);
    if (last - first >= GRANT_MAX_RANGE)
        return fail(error,
                    "a range may have at most %d ports; name only those that the command needs",
                    GRANT_MAX_RANGE);
    for (uint64_t port = first; port <= last; port++)
        strvec_printf(ports, "%u", (unsigned)port);
    return !ports->failed || fail_memory(error);
}

bool grant_add_variable(struct buffer *grants, const struct policy *policy, const char *name,
                        const char *flag, struct error *error)
{
    AUTO_ENV_RULES struct env_rules rules = {0};
    if (!env_name_valid(name, error) || !env_rules_build(&rules, policy, NULL, error))
        return false;
    if (env_check(&rules, name).pattern)
        buffer_add(grants, &(struct policy_grant){"env.except", name, flag},
                   sizeof(struct policy_grant));
    /* The first entry of an empty env.allow would hide every other variable. */
    if (!env_is_listed(&rules, name))
        buffer_add(grants, &(struct policy_grant){"env.allow", name, flag},
                   sizeof(struct policy_grant));
    return true;
}

void grant_add_local_port(struct buffer *grants, struct arena *arena, const struct policy *policy,
                          const char *port, const char *flag)
{
    AUTO_BUFFER struct buffer host = {0};
    struct policy_grant grant = {"network.allowLocalOutboundPorts", port, flag};
    buffer_add(grants, &grant, sizeof grant);
    if (!net_listed_ports_are_off(&policy->network) ||
        !policy->network.allow_local_outbound_ports.count)
        return;
    /* If a file lists the port too, the loader keeps only that entry, which is switched off. */
    buffer_printf(&host, "localhost:%s", port);
    grant.field = "network.allowedDomains";
    grant.value = arena_text(arena, buffer_text(&host));
    grants->failed |= host.failed || !grant.value;
    buffer_add(grants, &grant, sizeof grant);
}

bool grant_add_templates(struct buffer *out, const char *names, struct error *error)
{
    bool several = strchr(names, ',') != NULL;
    buffer_add_text(out, several ? "[" : "");
    for (const char *at = names;; at++) {
        char name[128];
        size_t length = strcspn(at, ",");
        text_format(name, sizeof name, "%.*s", (int)length, at);
        const struct policy_template *template = template_find(name, error);
        if (!template)
            return false;
        text_add_json(out, template->name);
        at += length;
        if (!*at)
            break;
        buffer_add_text(out, ", ");
    }
    buffer_add_text(out, several ? "]" : "");
    return true;
}
