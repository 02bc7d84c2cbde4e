#include "policy/query.h"

#include "base/ascii.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/env_rules.h"
#include "policy/exec/command_check.h"
#include "policy/fs/fs_platform.h"
#include "policy/fs/fs_rules.h"
#include "policy/gateway_check.h"
#include "policy/net/git_request.h"
#include "policy/net/net_rules.h"
#include "policy/net/shared_loopback.h"
#include "policy/net/termination.h"
#include "policy/net/url.h"
#include "policy/packages/known_dates.h"
#include "policy/packages/package_rules.h"
#include "policy/suggest.h"
#include <fnmatch.h>
#include <string.h>

/* Copies the text into the result's arena. An empty buffer gives NULL. */
static bool copy_to_result(struct query_result *result, const struct buffer *text,
                           const char **kept)
{
    *kept = text->size ? arena_text(&result->arena, text->data) : NULL;
    return !text->failed && (*kept || !text->size);
}

static bool fill_result(const struct ruleset *ruleset, const struct record *record,
                        struct query_result *result, struct error *error)
{
    AUTO_BUFFER struct buffer value = {0};
    AUTO_BUFFER struct buffer suggestion = {0};
    suggest_value(ruleset, record, &value);
    suggest_for_denial(ruleset, record, &suggestion);
    result->subject = arena_text(&result->arena, record->subject);
    if (!result->subject || !copy_to_result(result, &value, &result->value) ||
        !copy_to_result(result, &suggestion, &result->suggestion))
        return fail_memory(error);
    result->verdict = record->verdict;
    return true;
}

static bool find_folder(const struct ruleset *ruleset, const struct query *query,
                        char out[PATH_MAX], struct error *error)
{
    bool given = query->cwd && *query->cwd;
    return context_expand(&ruleset->context, given ? query->cwd : ruleset->context.cwd, out, error);
}

/* Detects a `..` after a symlink in /proc or /dev. Those symlinks are not followed, so its
 * destination is unknown. path_resolve signals this case by ending the spelling at the symlink. */
static bool detect_dotdot_after_symlink(void *context, const struct path_link *link)
{
    for (const char *const *folder = fs_platform.kernel_folders; *folder; folder++)
        if (path_within(link->spelling, *folder)) {
            *(bool *)context |= !link->last && !link->spelling[link->length];
            return false;
        }
    return true;
}

/* A sandbox has a private /proc and /dev. Through the host's, a process's entries lead to any file
 * under another name, and to environments and terminals that a sandbox can't see. */
static bool reaches_a_process(const char *path, const char *resolved, enum fs_access access)
{
    static const char *const process_paths[] = {
        "/proc/*/cwd",     "/proc/*/root", "/proc/*/exe",         "/proc/*/fd/*", "/proc/*/task/*",
        "/proc/*/environ", "/proc/*/mem",  "/proc/*/map_files/*", "/dev/fd/*",    "/dev/pts/*"};
    char unused[PATH_MAX];
    bool found = access == FS_WRITE && path_within(resolved, "/proc");
    for (size_t i = 0; i < COUNT_OF(process_paths); i++)
        found |= fnmatch(process_paths[i], resolved, FNM_PATHNAME | FNM_LEADING_DIR) == 0;
    path_resolve(path,
                 &(struct path_resolver){.visit = detect_dotdot_after_symlink, .context = &found},
                 unused);
    return found;
}

static bool query_path(const struct ruleset *ruleset, const struct query *query,
                       struct query_result *result, struct error *error)
{
    char path[PATH_MAX], resolved[PATH_MAX];
    if (!find_folder(ruleset, query, path, error) ||
        !context_expand_from(&ruleset->context, path, query->subject, path, error))
        return false;
    enum fs_access access = query->kind == KIND_WRITE ? FS_WRITE : FS_READ;
    struct record record = {.verdict = fs_check(ruleset->filesystem, access, path, resolved),
                            .subject = resolved};
    if (query->unsandboxed && reaches_a_process(path, resolved, access))
        record.verdict = (struct verdict){.kind = query->kind,
                                          .rule = "protected",
                                          .reason = "it leads into a process outside the sandbox",
                                          .advice = "name the file by its own path"};
    return fill_result(ruleset, &record, result, error);
}

static bool carries_ssh(const struct url *url)
{
    return text_ends(url->scheme, "ssh") || text_equal(url->scheme, "sftp") ||
           text_equal(url->scheme, "scp") || (!url->scheme[0] && url->target.port == 22);
}

static bool carries_http(const struct url *url)
{
    const char *plus = strrchr(url->scheme, '+');
    const char *scheme = plus ? plus + 1 : url->scheme;
    return text_equal(scheme, "https") || text_equal(scheme, "http") || text_equal(scheme, "wss") ||
           text_equal(scheme, "ws");
}

static struct verdict check_connection(const struct ruleset *ruleset, const struct url *url)
{
    if (carries_ssh(url) && policy_uses_gateway(ruleset->policy))
        return gateway_check_host(
            ruleset, &(struct gateway_host){url->target.host.text, url->target}, false);
    struct verdict verdict = net_check(ruleset->network, &url->target);
    const char *opener =
        fs_platform.shares_loopback && !verdict_allows(&verdict)
            ? shared_loopback_find(&ruleset->policy->network, ruleset->network, &url->target)
            : NULL;
    if (opener)
        return (struct verdict){VERDICT_ALLOW, KIND_URL, opener};
    if (verdict.outcome == VERDICT_DENY)
        return verdict;
    struct termination termination = termination_find(ruleset->network, NULL, &url->target);
    if (termination.reasons && (carries_ssh(url) || (url->scheme[0] && !carries_http(url))))
        return termination_denial(&termination, TERMINATION_NOT_HTTP);
    if (!carries_ssh(url))
        return verdict;
    struct verdict ssh = ssh_check_tunnel(ruleset->ssh, url->target.host.text);
    return verdict_allows(&ssh) ? verdict : ssh;
}

/* It fetches nothing, so it knows a version's age only if a run has judged that version. */
static bool check_package(const struct ruleset *ruleset, const struct package *package,
                          struct verdict *verdict, struct query_result *result, struct error *error)
{
    AUTO_MALWARE_LIST struct malware_list malware = {0};
    struct package_case judged;
    struct known_dates dates;
    if (ruleset->policy->packages.block_malware.on &&
        !malware_list_open(&malware, &ruleset->context, error))
        return false;
    known_dates_open(&dates, &ruleset->context, false);
    int64_t published = known_dates_find_any(&dates, package);
    known_dates_close(&dates);
    package_case_open(&judged, net_rules_packages(ruleset->network), &malware, package);
    *verdict =
        package_case_judge(&judged, package->version, published ? published : PACKAGE_DATE_PENDING);
    if (verdict->outcome == VERDICT_ASK) {
        verdict->outcome = VERDICT_ALLOW;
        verdict->reason = "its age is checked when it is downloaded";
    }
    return !verdict->reason || (verdict->reason = arena_text(&result->arena, verdict->reason)) ||
           fail_memory(error);
}

/* Replaces the record's verdict if the rules on packages refuse the request. */
static bool check_registry_request(const struct ruleset *ruleset, const struct endpoint *target,
                                   const struct request_line *line, struct record *record,
                                   struct query_result *result, struct error *error)
{
    const struct package_rules *rules = net_rules_packages(ruleset->network);
    struct registry_match match;
    char package[PACKAGE_TEXT_SIZE];
    if (!package_rules_watch(rules, target))
        return true;
    const char *path = arena_text_n(&result->arena, line->path, line->path_size);
    if (!path)
        return fail_memory(error);
    registry_classify(rules->registries, rules->registry_count, target, path, &match);
    if (package_rules_leave_alone(&match, &record->verdict))
        return true;
    struct verdict verdict =
        package_rules_judge_shape(rules, line->method, line->upgrade, match.shape);
    if (verdict_allows(&verdict) && match.shape == SHAPE_DOWNLOAD) {
        package_format(&match.request.package, package);
        if (!check_package(ruleset, &match.request.package, &verdict, result, error))
            return false;
        if (!verdict_allows(&verdict) && !(record->value = arena_text(&result->arena, package)))
            return fail_memory(error);
    }
    if (!verdict_allows(&verdict))
        record->verdict = verdict;
    return true;
}

/* Checks the connection that a URL needs and, if `line` has a method, the request for it. The
 * subject has the path only where that matters, and never the query. */
static bool query_address(const struct ruleset *ruleset, const struct url *url,
                          struct request_line line, enum verdict_kind kind,
                          struct query_result *result, struct error *error)
{
    AUTO_BUFFER struct buffer subject = {0};
    AUTO_BUFFER struct buffer rule = {0};
    char endpoint[ENDPOINT_TEXT_SIZE];
    struct record record = {.verdict = check_connection(ruleset, url),
                            .value = url->target.host.text,
                            .port = url->target.port};
    bool shows_path = kind == KIND_REQUEST;
    line.path = url->path_size ? url->path : "/";
    line.path_size = url->path_size ? url->path_size : 1;
    if (line.method && record.verdict.outcome != VERDICT_DENY) {
        struct verdict verdict = net_check_request(ruleset->network, &url->target, &line);
        if (!verdict_allows(&verdict) || verdict.pattern) {
            record.verdict = verdict;
            request_rule_suggest(&url->target, &line, &rule);
            record.value = buffer_text(&rule);
            shows_path = true;
        }
    }
    if (line.method && record.verdict.outcome != VERDICT_DENY) {
        struct git_request git;
        git_request_check(ruleset->network, &url->target, line.method, line.path, &git);
        if (!verdict_allows(&git.verdict) || git.verdict.pattern) {
            record.verdict = git.verdict;
            buffer_truncate(&rule, 0);
            git_request_add_value(&git, &rule);
            record.value = buffer_text(&rule);
            shows_path = true;
        }
    }
    bool names_host_alone = kind == KIND_URL && line.path_size == 1;
    if (line.method && record.verdict.outcome != VERDICT_DENY && !names_host_alone) {
        if (!check_registry_request(ruleset, &url->target, &line, &record, result, error))
            return false;
        shows_path |= record.verdict.outcome == VERDICT_DENY;
    }
    endpoint_format(&url->target, endpoint);
    if (kind == KIND_REQUEST)
        buffer_printf(&subject, "%s ", line.upgrade ? "UPGRADE" : line.method);
    buffer_printf(&subject, "%s%s%s", url->scheme, url->scheme[0] ? "://" : "", endpoint);
    if (shows_path)
        buffer_add(&subject, line.path, line.path_size);
    if (subject.failed || rule.failed)
        return fail_memory(error);
    record.subject = subject.data;
    record.verdict.kind = kind;
    return fill_result(ruleset, &record, result, error);
}

/* A host alone asks about a connection, and a web address about a GET. A tool outside any sandbox
 * would fetch a bare host too. */
static bool query_url(const struct ruleset *ruleset, const struct query *query,
                      struct query_result *result, struct error *error)
{
    struct url url;
    struct request_line line = {0};
    if (!url_parse(&url, query->subject, error))
        return false;
    if (carries_http(&url) || (!url.scheme[0] && (url.path_size || query->unsandboxed)))
        line =
            (struct request_line){"GET", strlen("GET"), .upgrade = text_starts(url.scheme, "ws")};
    return query_address(ruleset, &url, line, KIND_URL, result, error);
}

static bool query_request(const struct ruleset *ruleset, const struct query *query,
                          struct query_result *result, struct error *error)
{
    char method[32];
    struct url url;
    size_t length = strspn(query->subject, LETTERS "-_");
    if (!length || length >= sizeof method || query->subject[length] != ' ')
        return fail(error, "give a method and a URL, like 'GET https://example.com/docs'");
    for (size_t i = 0; i < length; i++)
        method[i] =
            (char)(query->subject[i] >= 'a' ? query->subject[i] & ~0x20 : query->subject[i]);
    method[length] = '\0';
    if (!url_parse(&url, query->subject + length, error))
        return false;
    if (url.scheme[0] && !carries_http(&url))
        return fail(error, "a request's URL starts with https:// or http://");
    bool upgrade = text_equal(method, "UPGRADE");
    struct request_line line = {upgrade ? "GET" : method, upgrade ? strlen("GET") : length,
                                .upgrade = upgrade || text_starts(url.scheme, "ws")};
    return query_address(ruleset, &url, line, KIND_REQUEST, result, error);
}

static bool query_command(const struct ruleset *ruleset, const struct query *query,
                          struct query_result *result, struct error *error)
{
    char folder[PATH_MAX];
    struct command_finding finding;
    if (!find_folder(ruleset, query, folder, error))
        return false;
    struct command_context context = {.final = query->final,
                                      .unsandboxed = query->unsandboxed && query->final,
                                      .commands = ruleset->commands,
                                      .ssh = ruleset->ssh,
                                      .cwd = folder,
                                      .home = ruleset->context.home};
    if (policy_uses_gateway(ruleset->policy) && !context.unsandboxed) {
        context.at_gateway = gateway_check_command;
        context.gateway_argument = ruleset;
    }
    bool allowed = command_check_script(&context, query->subject, &finding);
    struct record record = {.verdict = finding.verdict,
                            .subject = allowed ? query->subject : finding.subject,
                            .value = allowed ? NULL : finding.value};
    record.verdict.kind = KIND_COMMAND;
    return fill_result(ruleset, &record, result, error);
}

static bool query_git(const struct ruleset *ruleset, const struct query *query,
                      struct query_result *result, struct error *error)
{
    AUTO_BUFFER struct buffer subject = {0};
    const struct git_rules *git = net_rules_git(ruleset->network);
    struct git_action action;
    if (!git_action_parse(&action, query->subject, error))
        return false;
    git_action_format(&action, &subject);
    if (subject.failed)
        return fail_memory(error);
    const struct endpoint *server = &action.remote.server;
    struct record record = {.verdict = net_check(ruleset->network, server),
                            .subject = subject.data};
    /* A host that no git rule names serves any repository, if it can be reached. */
    bool is_ruled = git_rules_naming(git, &server->host, 0) || !verdict_allows(&record.verdict);
    if (is_ruled && !net_denies(ruleset->network, server))
        record.verdict = git_check(git, &action);
    record.verdict.kind = KIND_GIT;
    return fill_result(ruleset, &record, result, error);
}

static bool query_env(const struct ruleset *ruleset, const struct query *query,
                      struct query_result *result, struct error *error)
{
    AUTO_ENV_RULES struct env_rules rules = {0};
    if (!env_name_valid(query->subject, error) ||
        !env_rules_build(&rules, ruleset->policy, &ruleset->context, error))
        return false;
    struct record record = {.verdict = env_check(&rules, query->subject),
                            .subject = query->subject};
    return fill_result(ruleset, &record, result, error);
}

struct verdict query_socket_verdict(const struct ruleset *ruleset, const char *path)
{
    const struct fs_rule *grant = fs_find(ruleset->filesystem, FS_ALLOW_SOCKET, path);
    const struct fs_rule *deny = fs_denial(ruleset->filesystem, FS_READ, path, NULL);
    if (deny) {
        struct verdict verdict =
            verdict_of_rule(VERDICT_DENY, KIND_SOCKET, deny->field, &deny->source, GRANT_NONE);
        if (!verdict.advice)
            verdict.advice =
                "it is hidden, so it takes `picket allow read` before `picket allow socket`";
        return verdict;
    }
    if (grant)
        return verdict_of_rule(VERDICT_ALLOW, KIND_SOCKET, grant->field, &grant->source,
                               GRANT_NONE);
    if (ruleset->policy->network.allow_all_unix_sockets.on)
        return (struct verdict){VERDICT_ALLOW, KIND_SOCKET, "network.allowAllUnixSockets"};
    return (struct verdict){.kind = KIND_SOCKET,
                            .rule = "network.allowUnixSockets",
                            .reason = "no rule allows this socket",
                            .grant = GRANT_SOCKET};
}

static bool query_socket(const struct ruleset *ruleset, const struct query *query,
                         struct query_result *result, struct error *error)
{
    char path[PATH_MAX], resolved[PATH_MAX];
    if (!find_folder(ruleset, query, path, error) ||
        !context_expand_from(&ruleset->context, path, query->subject, path, error))
        return false;
    path_resolve(path, NULL, resolved);
    struct record record = {.verdict = query_socket_verdict(ruleset, resolved),
                            .subject = resolved};
    return fill_result(ruleset, &record, result, error);
}

static bool query_package(const struct ruleset *ruleset, const struct query *query,
                          struct query_result *result, struct error *error)
{
    struct package package;
    char subject[PACKAGE_TEXT_SIZE];
    struct record record = {.subject = subject};
    if (!package_parse(&package, query->subject, false, error) ||
        !check_package(ruleset, &package, &record.verdict, result, error))
        return false;
    package_format(&package, subject);
    record.verdict.kind = KIND_PACKAGE;
    return fill_result(ruleset, &record, result, error);
}

bool query_run(const struct ruleset *ruleset, const struct query *query,
               struct query_result *result, struct error *error)
{
    *result = (struct query_result){
        .verdict = {.kind = query->kind, .reason = "the question is malformed"},
        .subject = "",
        .unsandboxed = query->unsandboxed};
    if (!query->subject || !*query->subject)
        return fail(error, "the subject is empty");
    if (strnlen(query->subject, QUERY_MAX_BYTES + 1) > QUERY_MAX_BYTES)
        return fail(error, "the subject is longer than %zu bytes", QUERY_MAX_BYTES);
    if (query->kind == KIND_URL)
        return query_url(ruleset, query, result, error);
    if (query->kind == KIND_REQUEST)
        return query_request(ruleset, query, result, error);
    if (query->kind == KIND_PACKAGE)
        return query_package(ruleset, query, result, error);
    if (query->kind == KIND_COMMAND)
        return query_command(ruleset, query, result, error);
    if (query->kind == KIND_GIT)
        return query_git(ruleset, query, result, error);
    if (query->kind == KIND_ENV)
        return query_env(ruleset, query, result, error);
    if (query->kind == KIND_SOCKET)
        return query_socket(ruleset, query, result, error);
    return query_path(ruleset, query, result, error);
}

void query_result_free(struct query_result *result)
{
    arena_free(&result->arena);
    *result = (struct query_result){0};
}

void query_result_add_json(const struct query_result *result, struct buffer *out)
{
    buffer_add_char(out, '{');
    verdict_add_members(&result->verdict, result->subject, result->suggestion, out);
    buffer_add_char(out, '}');
}

static void describe_rule(const struct verdict *verdict, struct buffer *out)
{
    if (verdict->outcome == VERDICT_ASK)
        buffer_add_text(out, "no rule allows it; a run would ask");
    else if (verdict->outcome == VERDICT_UPSTREAM)
        buffer_add_text(out, "no rule allows it; a run would leave it to the upstream proxy");
    else if (verdict_allows(verdict) && !verdict->pattern)
        buffer_add_text(out, "no rule denies it");
    else
        verdict_describe(verdict, out);
}

void query_result_describe(const struct ruleset *ruleset, const struct query_result *result,
                           struct buffer *out)
{
    AUTO_BUFFER struct buffer line = {0};
    const struct verdict *verdict = &result->verdict;
    buffer_printf(&line, "%s: %s %s (", verdict_allows(verdict) ? "allowed" : "denied",
                  verdict_kind_name(verdict->kind), result->subject ? result->subject : "");
    describe_rule(verdict, &line);
    buffer_add_char(&line, ')');
    text_add_printable(out, buffer_text(&line));
    out->failed |= line.failed;
    if (verdict->kind == KIND_WRITE && !verdict_allows(verdict)) {
        buffer_add_char(out, '\n');
        suggest_describe_writable(ruleset, result->unsandboxed, out);
    }
    if (result->suggestion) {
        buffer_add_text(out, "\nRemedy: ");
        text_add_printable(out, result->suggestion);
    }
}
