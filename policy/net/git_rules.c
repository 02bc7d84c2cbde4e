#include "policy/net/git_rules.h"

#include "base/text.h"
#include <fnmatch.h>
#include <string.h>
#include <strings.h>

#define ANY_DEPTH "**"

static bool is_path_character(char c, bool in_rule)
{
    return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') ||
           (unsigned char)c >= 0x80 || (c && strchr("/._-~+@=, ", c)) || (in_rule && c == '*');
}

static size_t without_suffix(const char *path, size_t length, const char *suffix)
{
    size_t size = strlen(suffix);
    return length >= size && memcmp(path + length - size, suffix, size) == 0 ? length - size
                                                                             : length;
}

static bool set_path(struct git_remote *remote, const char *path, size_t length, bool in_rule)
{
    size_t start = length && path[0] == '/';
    if (length - start >= 2 && path[start] == '~' && path[start + 1] == '/')
        start += 2;
    path += start;
    length = without_suffix(path, length - start, "/");
    length = without_suffix(path, without_suffix(path, length, ".git"), "/");
    if (!length || length >= sizeof remote->path || path[0] == '-')
        return false;
    for (size_t i = 0, segment = 0; i <= length; i++) {
        if (i < length && !is_path_character(path[i], in_rule))
            return false;
        if (i < length && path[i] != '/')
            continue;
        /* This also refuses `.. `, which Windows reads as `..`. */
        while (segment < i && (path[segment] == '.' || path[segment] == ' '))
            segment++;
        if (segment == i)
            return false;
        segment = i + 1;
    }
    memcpy(remote->path, path, length);
    remote->path[length] = '\0';
    return true;
}

bool git_remote_set_path(struct git_remote *remote, const char *path, size_t length)
{
    return set_path(remote, path, length, false);
}

static bool parse_pattern(struct git_remote *remote, const char *text, size_t length,
                          struct error *error)
{
    const char *slash = memchr(text, '/', length);
    size_t authority = slash ? (size_t)(slash - text) : 0;
    struct error cause;
    if (memchr(text, '@', authority) || (authority && text[authority - 1] == ':'))
        return fail(error, "write a repository without a scheme or a user, like "
                           "\"github.com/acme/app\"");
    if (!authority || memchr(text, '*', authority) ||
        !endpoint_parse(&remote->server, text, authority, GIT_HTTPS_PORT, &cause) ||
        !set_path(remote, slash, length - authority, true))
        return fail(error,
                    "\"%.*s\" is not one host and a repository's path, like "
                    "\"github.com/acme/app\" or \"github.com/acme/*\"",
                    (int)(length < 300 ? length : 300), text);
    const char *deep = strstr(remote->path, ANY_DEPTH);
    return !deep || (!deep[2] && (deep == remote->path || deep[-1] == '/')) ||
           fail(error, "`**` may only be the last part of a repository's path");
}

/* An error never quotes a URL, which may hold a token. */
bool git_remote_parse(struct git_remote *remote, const char *text, struct error *error)
{
    AUTO_BUFFER struct buffer plain = {0};
    const char *scheme = strstr(text, "://"), *host = scheme ? scheme + strlen("://") : text;
    for (const char *at = host; *at && *at != '/'; at++)
        if (*at == '@')
            host = at + 1;
    const char *name_end = *host == '[' ? host + strcspn(host, "]") : host;
    size_t name = (size_t)(name_end - host) + strcspn(name_end, ":/");
    size_t digits = host[name] == ':' ? strspn(host + name + 1, "0123456789") : 0;
    bool has_port = digits && host[name + 1 + digits] == '/' && (scheme || host == text);
    bool keeps_port = has_port && (!scheme || text_starts(text, "http"));
    const char *path = host + name + (has_port ? 1 + digits : host[name] == ':');
    buffer_add(&plain, host, keeps_port ? name + 1 + digits : name);
    buffer_printf(&plain, "%s%s", *path == '/' ? "" : "/", path);
    return plain.failed ? fail_memory(error) : parse_pattern(remote, plain.data, plain.size, error);
}

void git_remote_format(const struct git_remote *remote, struct buffer *out)
{
    char server[ENDPOINT_TEXT_SIZE];
    endpoint_format(&remote->server, server);
    if (remote->server.port == GIT_HTTPS_PORT)
        *strrchr(server, ':') = '\0';
    buffer_printf(out, "%s/%s", server, remote->path);
}

static bool is_ref(const char *name, bool in_rule)
{
    static const char *const forbidden[] = {"..", "//", "/.", "@{", ".lock/"};
    if (!text_starts(name, "refs/") || strlen(name) >= GIT_REF_SIZE || text_ends(name, "/") ||
        text_ends(name, ".") || text_ends(name, ".lock"))
        return false;
    for (size_t i = 0; i < COUNT_OF(forbidden); i++)
        if (strstr(name, forbidden[i]))
            return false;
    for (; *name; name++)
        if ((unsigned char)*name <= ' ' || strchr("\x7f~^:?[\\", *name) ||
            (*name == '*' && !in_rule))
            return false;
    return true;
}

bool git_ref_valid(const char *name)
{
    return is_ref(name, false);
}

static bool check_ref_pattern(const char *ref, struct error *error)
{
    return is_ref(ref, true) ||
           fail(error, "\"%.300s\" is not a ref's full name, like \"refs/heads/agent/*\"", ref);
}

static bool parse_push_entry(struct git_entry *entry, const char *text, struct error *error)
{
    const char *space = strrchr(text, ' ');
    entry->ref = space ? space + 1 : "";
    return parse_pattern(&entry->remote, text, space ? (size_t)(space - text) : strlen(text),
                         error) &&
           check_ref_pattern(entry->ref, error);
}

bool git_fetch_rule_valid(const char *text, struct error *error)
{
    struct git_remote remote;
    return parse_pattern(&remote, text, strlen(text), error);
}

bool git_push_rule_valid(const char *text, struct error *error)
{
    struct git_entry entry;
    return parse_push_entry(&entry, text, error);
}

bool git_rules_build(struct git_rules *rules, const struct policy_git *section, struct error *error)
{
    const size_t fetches = section->fetch.count, total = fetches + section->push.count;
    rules->allow_delete = section->allow_delete.on;
    if (total && !(rules->entries = allocate(total * sizeof *rules->entries, error)))
        return false;
    for (size_t i = 0; i < total; rules->count = ++i) {
        struct git_entry *entry = &rules->entries[i];
        entry->rule = i < fetches ? &section->fetch.items[i] : &section->push.items[i - fetches];
        const char *text = entry->rule->text;
        if (!(i < fetches ? parse_pattern(&entry->remote, text, strlen(text), error)
                          : parse_push_entry(entry, text, error)))
            return false;
        if (!strvec_has(&rules->hosts, entry->remote.server.host.text))
            strvec_add(&rules->hosts, entry->remote.server.host.text);
    }
    return !rules->hosts.failed || fail_memory(error);
}

void git_rules_free(struct git_rules *rules)
{
    free(rules->entries);
    strvec_free(&rules->hosts);
}

const struct rule *git_rules_naming(const struct git_rules *rules, const struct host *host,
                                    uint16_t port)
{
    for (size_t i = 0; i < rules->count; i++) {
        const struct endpoint *server = &rules->entries[i].remote.server;
        if (host_equal(&server->host, host) && (!port || port == server->port))
            return rules->entries[i].rule;
    }
    return NULL;
}

const char *git_rules_field(const struct git_rules *rules, const struct rule *rule)
{
    for (size_t i = 0; i < rules->count; i++)
        if (rules->entries[i].rule == rule && rules->entries[i].ref)
            return GIT_PUSH;
    return GIT_FETCH;
}

/* The forges ignore letter case in a repository's name. A path has no other special character of
 * fnmatch than `*`. */
static bool covers_remote(const struct git_remote *pattern, const struct git_remote *remote)
{
    int flags = FNM_PATHNAME | FNM_CASEFOLD;
    return host_equal(&pattern->server.host, &remote->server.host) &&
           fnmatch(pattern->path, remote->path,
                   text_ends(pattern->path, ANY_DEPTH) ? flags | FNM_LEADING_DIR : flags) == 0;
}

struct verdict git_refusal(const char *reason, const char *advice)
{
    return (struct verdict){.kind = KIND_URL, .rule = "git", .reason = reason, .advice = advice};
}

bool git_decided(const struct verdict *verdict)
{
    return verdict->rule &&
           (text_equal(verdict->rule, "git") || text_starts(verdict->rule, "git."));
}

struct verdict git_check(const struct git_rules *rules, const struct git_action *action)
{
    for (size_t i = 0; i < rules->count; i++) {
        const struct git_entry *entry = &rules->entries[i];
        if (!covers_remote(&entry->remote, &action->remote) ||
            (action->pushes &&
             (!entry->ref || (action->ref && fnmatch(entry->ref, action->ref, 0) != 0))))
            continue;
        if (action->deletes && !rules->allow_delete)
            return (struct verdict){.kind = KIND_URL,
                                    .rule = "git.allowDelete",
                                    .reason = "deleting a ref needs git.allowDelete",
                                    .advice = "set git.allowDelete"};
        return verdict_of_rule(VERDICT_ALLOW, KIND_URL, entry->ref ? GIT_PUSH : GIT_FETCH,
                               entry->rule, GRANT_NONE);
    }
    if (!action->pushes)
        return (struct verdict){.kind = KIND_URL,
                                .rule = GIT_FETCH,
                                .reason = "git.fetch doesn't list the repository",
                                .grant = GRANT_GIT};
    if (!action->ref)
        return (struct verdict){.kind = KIND_URL,
                                .rule = GIT_PUSH,
                                .reason = "git.push doesn't list the repository",
                                .advice =
                                    "run `picket allow git 'push REPOSITORY refs/heads/NAME'`"};
    return (struct verdict){.kind = KIND_URL,
                            .rule = GIT_PUSH,
                            .reason = "git.push doesn't list the ref",
                            .grant = action->deletes ? GRANT_NONE : GRANT_GIT,
                            .advice = "list the ref in git.push, and set git.allowDelete"};
}

void git_action_format(const struct git_action *action, struct buffer *out)
{
    buffer_add_text(out, action->deletes ? "delete " : action->pushes ? "push " : "fetch ");
    git_remote_format(&action->remote, out);
    if (action->ref)
        buffer_printf(out, " %s", action->ref);
}

bool git_action_parse(struct git_action *action, const char *text, struct error *error)
{
    *action = (struct git_action){.deletes = text_starts(text, "delete ")};
    action->pushes = action->deletes || text_starts(text, "push ");
    const char *start = strchr(text, ' '), *end = action->pushes ? strrchr(text, ' ') : NULL;
    if (action->pushes ? start == end : !text_starts(text, "fetch "))
        return fail(error, "write 'fetch REPOSITORY', 'push REPOSITORY REF' or 'delete REPOSITORY "
                           "REF', as in 'push github.com/acme/app refs/heads/fix'");
    AUTO_FREE char *remote = strndup(start + 1, end ? (size_t)(end - start - 1) : strlen(start));
    action->ref = end ? end + 1 : NULL;
    return (remote || fail_memory(error)) && git_remote_parse(&action->remote, remote, error) &&
           (!action->ref || check_ref_pattern(action->ref, error));
}
