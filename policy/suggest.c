#include "policy/suggest.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/fs/fs_rules.h"
#include "policy/load/discover.h"
#include "policy/project.h"
#include "policy/sensitive.h"
#include <string.h>
#include <sys/stat.h>

#define MAX_PATHS_SHOWN 6

/* Paths in records have their symlinks resolved, and the home folder may itself be a symlink. */
static void real_folder(const char *folder, char out[PATH_MAX])
{
    if (!realpath(folder, out))
        text_copy(out, PATH_MAX, folder);
}

/* What follows the folder in the path: "" or "/more". NULL if it lies elsewhere. */
static const char *rest_within(const char *path, const char *folder)
{
    char real[PATH_MAX];
    if (!folder[0] || text_equal(folder, "/"))
        return NULL;
    real_folder(folder, real);
    return path_within(path, real) && real[1] ? path + strlen(real) : NULL;
}

static bool contains_folder(const char *path, const char *folder)
{
    char real[PATH_MAX];
    real_folder(folder, real);
    return folder[0] && path_within(real, path);
}

static bool contains_home(const struct context *context, const char *path)
{
    return !path[1] || contains_folder(path, context->home);
}

/* Whether many programs share the folder, or it holds keys or programs. Such a folder is too much
 * to grant for the sake of one file in it. */
static bool is_shared(const struct context *context, const char *folder)
{
    static const char *const in_home[] = {
        "/.config", "/.local", "/.local/share", "/.local/state", "/.local/bin", "/bin", "/Library"};
    const char *rest = rest_within(folder, context->home);
    for (size_t i = 0; i < COUNT_OF(in_home); i++)
        if (text_equal(rest, in_home[i]))
            return true;
    bool top = !strchr(folder + 1, '/') && !text_equal(folder, context->cwd);
    return top || contains_home(context, folder) || contains_folder(folder, context->config_home) ||
           sensitive_at(context, folder, FS_WRITE, false);
}

/* When a sibling of a granted file is refused, the record's value is that file's path plus a
 * star. */
static bool names_siblings(const struct record *record)
{
    return record->value && !text_equal(record->value, record->subject) &&
           text_ends(record->value, "*");
}

/* Whether the call adds or removes an entry of a folder. Granting that one name would rarely be
 * enough: the name is often random, and programs save a file by renaming a temporary sibling. */
static bool needs_folder(const struct record *record)
{
    static const char *const changes[] = {"rename", "unlink", "rmdir", "link", "symlink"};
    struct stat status;
    if (record->verdict.kind != KIND_WRITE || record->verdict.pattern || names_siblings(record) ||
        text_equal(record->action, "mkdir"))
        return false;
    for (size_t i = 0; i < COUNT_OF(changes); i++)
        if (text_equal(record->action, changes[i]))
            return true;
    return lstat(record_value(record), &status) != 0;
}

bool suggest_path(const struct ruleset *ruleset, const struct record *record, char out[PATH_MAX])
{
    char folder[PATH_MAX];
    const char *path = record_value(record);
    if (path[0] != '/' || !text_copy(out, PATH_MAX, path) || !text_copy(folder, PATH_MAX, path))
        return false;
    if (needs_folder(record) && path_up(folder) && !is_shared(&ruleset->context, folder))
        text_copy(out, PATH_MAX, folder);
    return !contains_home(&ruleset->context, out);
}

static void add_literal(struct buffer *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '\\')
            buffer_add_text(out, "\\\\");
        else
            buffer_printf(out, strchr("*?[{", *text) ? "[%c]" : "%c", *text);
    }
}

void suggest_spell_path(const struct context *context, const char *path, struct buffer *out)
{
    const char *here =
        contains_home(context, context->cwd) ? NULL : rest_within(path, context->cwd);
    const char *in_home = rest_within(path, context->home);
    if (here && *here && !strchr("~-$ ", here[1])) {
        add_literal(out, here + 1);
        return;
    }
    buffer_add_text(out, here ? "." : in_home ? "~" : "");
    add_literal(out, here ? here : in_home ? in_home : path);
}

/* A command that had to be escaped for the terminal would no longer mean the same. A backslash is
 * refused too, since shells disagree on what it means inside quotes. */
static bool is_printable(const char *text)
{
    AUTO_BUFFER struct buffer shown = {0};
    text_add_printable(&shown, text);
    return text_equal(buffer_text(&shown), text) && !strchr(text, '\\');
}

static bool is_protected(const struct verdict *verdict)
{
    return text_equal(verdict->rule, "protected");
}

/* What can't be read can't be written, and a grant to write must not uncover it. */
static bool is_hidden_write(const struct verdict *verdict)
{
    return verdict->kind == KIND_WRITE && text_equal(verdict->rule, "filesystem.denyRead");
}

/* Without a file to store it in, only a flag is left, which can add a grant but not an
 * exception. */
static bool can_be_granted(const struct ruleset *ruleset, const struct verdict *verdict)
{
    if (verdict->grant == GRANT_ENV)
        return true; /* its flag does add an exception */
    if (verdict->grant == GRANT_GIT_CONFIG)
        return suggest_can_store(ruleset);
    return verdict->grant != GRANT_NONE && !verdict_allows(verdict) && !is_protected(verdict) &&
           !is_hidden_write(verdict) && (!verdict->pattern || suggest_can_store(ruleset));
}

static void add_path_value(const struct ruleset *ruleset, const struct record *record,
                           struct buffer *out)
{
    char path[PATH_MAX];
    struct stat status;
    if (!suggest_path(ruleset, record, path) || !is_printable(path))
        return;
    bool siblings = names_siblings(record);
    bool folder = text_equal(record->action, "mkdir") || !text_equal(path, record_value(record));
    if (siblings)
        path[strlen(path) - 1] = '\0';
    suggest_spell_path(&ruleset->context, path, out);
    if (siblings)
        buffer_add_char(out, '*');
    else if (folder && lstat(path, &status) != 0)
        buffer_add_text(out, "/**"); /* makes picket create the folder before the run */
}

bool suggest_is_agent(const struct context *context, const char *path)
{
    char resolved[PATH_MAX];
    const char *agent = context_variable(context, "SSH_AUTH_SOCK");
    return agent &&
           (text_equal(agent, path) || (realpath(agent, resolved) && text_equal(resolved, path)));
}

/* The SSH agent's socket has a new path at each login, so it is named by its variable. */
static void add_socket_value(const struct context *context, const char *path, struct buffer *out)
{
    if (suggest_is_agent(context, path))
        buffer_add_text(out, SUGGEST_AGENT);
    else if (*path == '/' && is_printable(path))
        suggest_spell_path(context, path, out);
}

void suggest_value(const struct ruleset *ruleset, const struct record *record, struct buffer *out)
{
    enum verdict_grant grant = record->verdict.grant;
    if (!can_be_granted(ruleset, &record->verdict))
        return;
    if (grant == GRANT_READ || grant == GRANT_WRITE)
        add_path_value(ruleset, record, out);
    else if (grant == GRANT_SOCKET)
        add_socket_value(&ruleset->context, record_value(record), out);
    else if (grant == GRANT_LOCAL && record->port)
        buffer_printf(out, "%u", record->port);
    else if (is_printable(record_value(record)))
        buffer_add_text(out, record_value(record));
}

bool suggest_workspace(const struct ruleset *ruleset, const struct record *record)
{
    const struct fs_rules *rules = ruleset->filesystem;
    char moved[PATH_MAX];
    if (record->verdict.grant != GRANT_WRITE || record->verdict.pattern ||
        text_equal(rules->start, rules->project) || !path_within(record->subject, rules->project))
        return false;
    /* The path that is to the working directory as the subject is to the project's root. */
    if (!text_format(moved, sizeof moved, "%s%s", rules->start,
                     record->subject + strlen(rules->project)))
        return false;
    FS_EACH (grant, rules, FS_ALLOW_WRITE, FS_ALLOW_WRITE)
        if (grant->source.origin.line && fs_entry_is_relative(grant) && fs_covers(grant, moved))
            return true;
    return false;
}

const struct policy_source *suggest_source(const struct ruleset *ruleset)
{
    for (size_t i = ruleset->policy->source_count; i-- > 0;)
        if (ruleset->policy->sources[i].kind != SOURCE_MANAGED)
            return &ruleset->policy->sources[i];
    return NULL;
}

struct policy_request suggest_request(const struct ruleset *ruleset)
{
    const struct policy_source *source = suggest_source(ruleset);
    if (source && source->kind == SOURCE_TEMPLATE)
        return (struct policy_request){.template_name = source->name};
    if (!source || source->kind != SOURCE_SETTINGS)
        return (struct policy_request){0};
    /* If the file has no `extends`, the template before it can only have come from --template. */
    bool on_template = source > ruleset->policy->sources && source[-1].kind == SOURCE_TEMPLATE &&
                       !strstr(source->text, "\"extends\"");
    return (struct policy_request){source->name, on_template ? source[-1].name : NULL};
}

bool suggest_can_store(const struct ruleset *ruleset)
{
    char folder[PATH_MAX];
    struct stat status;
    struct error error;
    const char *settings = suggest_request(ruleset).settings;
    if (settings)
        return stat(settings, &status) == 0 && S_ISREG(status.st_mode) &&
               !project_is_global(&ruleset->context, settings);
    return discover_project(ruleset->context.cwd, folder)
               ? !project_is_global(&ruleset->context, folder)
               : project_folder(&ruleset->context, folder, &error);
}

static void add_flag(struct buffer *out, const char *flag, const char *value)
{
    if (!value)
        return;
    buffer_printf(out, " %s ", flag);
    text_add_shell(out, value);
}

void suggest_add_policy_flags(const struct ruleset *ruleset, struct buffer *out)
{
    struct policy_request request = suggest_request(ruleset);
    const char *here =
        request.settings ? rest_within(request.settings, ruleset->context.cwd) : NULL;
    add_flag(out, "-s", here && *here ? here + 1 : request.settings);
    add_flag(out, "-t", request.template_name);
}

void suggest_command(const struct ruleset *ruleset, enum verdict_grant grant, const char *value,
                     struct buffer *out)
{
    if (!suggest_can_store(ruleset)) {
        buffer_printf(out, "run picket with --allow-%s ", verdict_grant_name(grant));
    } else {
        buffer_add_text(out, "picket allow");
        suggest_add_policy_flags(ruleset, out);
        buffer_printf(out, " %s %s", verdict_grant_name(grant), *value == '-' ? "-- " : "");
    }
    text_add_shell(out, value);
}

const char *suggest_advice(const struct verdict *verdict)
{
    if (verdict_allows(verdict))
        return NULL;
    if (verdict->advice)
        return verdict->advice;
    if (verdict->grant == GRANT_GIT_CONFIG)
        return "set it from outside the sandbox, or list it in filesystem.allowGitConfigKeys";
    if (is_protected(verdict))
        return "change it from outside the sandbox, or list it in filesystem.exceptWrite by hand";
    if (is_hidden_write(verdict))
        return "it is hidden too, so it takes `picket allow read` before `picket allow write`";
    return verdict->grant && verdict->pattern ? "edit the policy by hand" : NULL;
}

const char *suggest_trust(const struct ruleset *ruleset, const struct verdict *verdict)
{
    enum verdict_grant grant = verdict->grant;
    /* Rules for git lift a template's deny of this command. */
    bool is_push = grant == GRANT_COMMAND && text_equal(verdict->pattern, "git push");
    if (verdict_allows(verdict) || (verdict->pattern && !(is_push && ruleset->keys_withheld)))
        return NULL;
    if (ruleset->untrusted)
        return "this project's policy grants nothing until you read it and run `picket trust`";
    if (ruleset->keys_withheld &&
        (is_push || grant == GRANT_SSH || grant == GRANT_SSH_COMMAND || grant == GRANT_GIT))
        return "this project's ssh and git grants are ignored until you read them and run "
               "`picket trust`";
    return NULL;
}

void suggest_for_denial(const struct ruleset *ruleset, const struct record *record,
                        struct buffer *out)
{
    AUTO_BUFFER struct buffer value = {0};
    const char *advice = suggest_advice(&record->verdict);
    const char *trust = suggest_trust(ruleset, &record->verdict);
    suggest_value(ruleset, record, &value);
    out->failed |= value.failed;
    if (trust)
        buffer_add_text(out, trust);
    else if (value.size)
        suggest_command(ruleset, record->verdict.grant, value.data, out);
    else if (advice)
        buffer_add_text(out, advice);
}

void suggest_show_path(const struct context *context, const char *path, struct buffer *out)
{
    const char *in_home = rest_within(path, context->home);
    buffer_add_text(out, in_home ? "~" : "");
    text_add_printable(out, in_home ? in_home : path);
}

void suggest_describe_writable(const struct ruleset *ruleset, bool unsandboxed, struct buffer *out)
{
    AUTO_STRVEC struct strvec paths = {0};
    fs_writable_paths(ruleset->filesystem, &paths);
    out->failed |= paths.failed;
    buffer_add_text(out, "Writing is allowed in ");
    for (size_t i = 0; i < paths.count && i < MAX_PATHS_SHOWN; i++) {
        buffer_add_text(out, i ? ", " : "");
        suggest_show_path(&ruleset->context, paths.items[i], out);
    }
    if (paths.count > MAX_PATHS_SHOWN)
        buffer_printf(out, ", %zu more places", paths.count - MAX_PATHS_SHOWN);
    if (unsandboxed)
        buffer_add_text(out, paths.count ? "." : "none of your folders.");
    else
        buffer_add_text(out, paths.count ? " and $TMPDIR." : "$TMPDIR alone.");
}
