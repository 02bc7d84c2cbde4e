#include "launcher/darwin/lookup.h"

#include "base/path.h"
#include "base/path_resolve.h"
#include "base/text.h"
#include "launcher/preflight.h"
#include "policy/exec/command_rules.h"
#include "policy/fs/fs_set.h"
#include <string.h>
#include <unistd.h>

bool preflight_is_followed(const struct ruleset *ruleset)
{
    (void)ruleset;
    return false;
}

const char *preflight_why_not_ask(void)
{
    return "macOS can't make a call wait for an answer";
}

/* The symlinks in a rule's base are already resolved, so realpath changes only its spelling. */
static bool respell(const char *base, char out[PATH_MAX])
{
    char existing[PATH_MAX];
    text_copy(existing, sizeof existing, base);
    while (!realpath(existing, out))
        if (!path_up(existing))
            return false;
    const char *rest = base + strlen(existing);
    return (!*rest || path_join(out, out, rest + (*rest == '/'))) && !text_equal(out, base);
}

/* A grant is skipped if a symlink has appeared in its path since the policy was loaded, because it
 * would then lead elsewhere. A deny keeps its original spelling too. */
struct fs_rules *lookup_spellings(const struct fs_rules *rules, struct error *error)
{
    struct fs_rules *copy = fs_rules_copy(rules, error);
    char spelled[PATH_MAX], again[PATH_MAX];
    bool ok = copy != NULL;
    FS_EACH (rule, rules, FS_DENY_READ, FS_ALLOW_SOCKET) {
        if (!ok || rule->link_length || rule->flags & FS_SANDBOX_PRIVATE ||
            !respell(rule->base, spelled))
            continue;
        path_resolve(rule->base, NULL, again);
        if (rule->effect <= FS_DENY_WRITE || text_equal(again, rule->base))
            ok = fs_set_add(copy, rule, spelled, rule->glob, error);
    }
    if (ok && fs_set_sort(copy, error))
        return copy;
    fs_rules_free(copy);
    return NULL;
}

/* python3 may be a symlink to python3.13, which is the same program. A target with an unrelated
 * name may be a multi-call binary. */
static bool add_program(const struct ruleset *ruleset, const char *path, const struct sink *sink,
                        struct strvec *out, struct error *error)
{
    const char *name = path_base(path);
    char real[PATH_MAX];
    if (!realpath(path, real) || text_equal(path_base(real), name) || strvec_has(out, real))
        return true;
    if (text_starts(path_base(real), name)) {
        strvec_add(out, real);
        return true;
    }
    return command_rules_accept_shared(ruleset->commands, name) ||
           sink_fallback(
               sink, error,
               "\"%s\" is denied only before the start, since other commands may share its "
               "file, %s; list it in command.acceptSharedBinaryCannotRuntimeDeny to accept "
               "that",
               name, real);
}

bool lookup_programs(const struct ruleset *ruleset, const struct sink *sink, struct strvec *out,
                     struct error *error)
{
    AUTO_STRVEC struct strvec names = {0};
    const char *folders = context_variable(&ruleset->context, "PATH");
    char path[PATH_MAX];
    command_rules_denied_programs(ruleset->commands, false, &names);
    bool ok = !names.failed || fail_memory(error);
    for (size_t i = 0; ok && i < names.count; i++) {
        const char *name = names.items[i];
        if (*name == '/')
            ok = add_program(ruleset, name, sink, out, error);
        for (const char *rest = folders;
             ok && *name != '/' && path_list_next_absolute(&rest, name, path);)
            ok = add_program(ruleset, path, sink, out, error);
    }
    return ok;
}

void lookup_terminals(const struct sandbox_process *process, struct strvec *out)
{
    const int fds[] = {process->streams[0], process->streams[1], process->streams[2],
                       process->terminal};
    char name[PATH_MAX];
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        if (fds[i] >= 0 && isatty(fds[i]) && ttyname_r(fds[i], name, sizeof name) == 0)
            strvec_add(out, name);
}
