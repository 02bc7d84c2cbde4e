#include "launcher/init/broker/authorize.h"

#include "base/path.h"
#include "base/text.h"
#include "launcher/init/broker/ask_write.h"
#include "launcher/init/broker/broker.h"
#include "launcher/init/broker/git_guard.h"
#include "launcher/init/broker/hidden_sibling.h"
#include "launcher/init/broker/move_watch.h"
#include <errno.h>
#include <fcntl.h>
#include <string.h>

static const char *const actions[OP_COUNT] = {
    [OP_OPEN] = "open",     [OP_OPEN_HOW] = "open",      [OP_MKDIR] = "mkdir",
    [OP_MKNOD] = "mknod",   [OP_SYMLINK] = "symlink",    [OP_BIND] = "bind",
    [OP_UNLINK] = "unlink", [OP_RENAME] = "rename",      [OP_LINK] = "link",
    [OP_CHMOD] = "chmod",   [OP_CHOWN] = "chown",        [OP_TRUNCATE] = "truncate",
    [OP_TIMES] = "touch",   [OP_SET_XATTR] = "setxattr", [OP_REMOVE_XATTR] = "removexattr",
};

enum change change_of_entry(mode_t mode)
{
    return S_ISLNK(mode) ? CHANGE_LINK : CHANGE_ENTRY;
}

struct verdict authorize_verdict_for(const struct notification *call, const struct target *target,
                                     enum change change, enum fs_purpose purpose)
{
    const struct fs_rules *rules = call->broker->rules;
    struct fs_history now = call->broker->created.view;
    const struct fs_history *history = &now;
    struct verdict refusal;
    now.purpose = purpose;
    if (git_guard_refuses_entry(call, target, &refusal))
        return refusal;
    if (target->denial)
        return fs_verdict_of(target->denial, FS_WRITE);
    if (change == CHANGE_LINK)
        return fs_judge_link(rules, target->path, history);
    if (change == CHANGE_NEW_FOLDER)
        return fs_judge_new_folder(rules, target->path, history);
    return fs_judge(rules, FS_WRITE, target->path, history);
}

struct verdict authorize_verdict(const struct notification *call, const struct target *target,
                                 enum change change)
{
    return authorize_verdict_for(call, target, change, FS_TO_WRITE);
}

/* Finds a granted file whose name is part of this one, as when a program saves via a temp file. */
static const struct fs_rule *granted_original(const struct fs_rules *rules, const char *path)
{
    size_t folder = (size_t)(path_base(path) - path);
    struct stat status;
    FS_EACH (rule, rules, FS_ALLOW_WRITE, FS_ALLOW_WRITE)
        if (!rule->glob.count && path_base(rule->base) == rule->base + folder &&
            strncmp(rule->base, path, folder) == 0 && strstr(path + folder, rule->base + folder) &&
            lstat(rule->base, &status) == 0 && S_ISREG(status.st_mode))
            return rule;
    return NULL;
}

static void explain_sibling(const struct fs_rules *rules, struct record *record, char *value)
{
    const struct fs_rule *original = granted_original(rules, record->subject);
    if (!original)
        return;
    const char *name = path_base(original->base);
    const char *inside = strstr(path_base(record->subject), name);
    record->verdict.reason = "only the file that it would replace is writable";
    if (text_format(value, PATH_MAX, "%.*s%s*", (int)(inside - record->subject), record->subject,
                    name))
        record->value = value;
}

static const char *action_of(const struct notification *call)
{
    bool rmdir = call->trap->operation == OP_UNLINK && call->flags & AT_REMOVEDIR;
    return rmdir ? "rmdir" : actions[call->trap->operation];
}

int authorize_record(const struct notification *call, const char *path,
                     const struct verdict *verdict)
{
    return authorize_record_value(call, path, verdict, NULL);
}

int authorize_record_value(const struct notification *call, const char *path,
                           const struct verdict *verdict, const char *value)
{
    const struct broker *broker = call->broker;
    bool allowed = verdict_allows(verdict);
    char pattern[PATH_MAX];
    if (allowed && verdict->kind == KIND_WRITE)
        move_watch_note(broker, path);
    if (allowed &&
        (!(broker->flags & LOCKDOWN_RECORDS_ALLOWED) || fs_is_sandbox_private(broker->rules, path)))
        return 0;
    struct record record = {
        .layer = LAYER_FS, .verdict = *verdict, .subject = path, .value = value};
    record.action = action_of(call);
    record.pid = (uint32_t)call->thread;
    if (!allowed && !verdict->pattern && verdict->grant == GRANT_WRITE)
        explain_sibling(broker->rules, &record, pattern);
    sink_record(broker->sink, &record);
    return allowed ? 0 : verdict->pattern ? EACCES : EROFS;
}

int authorize_record_or_ask(const struct notification *call, const struct target *target,
                            const struct target *moved, struct verdict *verdict)
{
    const struct broker *broker = call->broker;
    if (!verdict_allows(verdict) && broker->questions && broker->flags & LOCKDOWN_BROKERS) {
        /* git tries to remove the folder of each file that it deletes. */
        if (text_equal(action_of(call), "rmdir") && ask_write_is_full_folder(target))
            return ENOTEMPTY;
        if (ask_write(call, target, moved, action_of(call), verdict))
            return NOTIFY_ANSWERED;
    }
    return authorize_record(call, target->path, verdict);
}

bool authorize_is_direct(const struct notification *call, const struct target *target)
{
    return !(call->broker->flags & LOCKDOWN_BROKERS) ||
           fs_is_sandbox_private(call->broker->rules, target->path);
}

/* If the sandbox sees a file but not its folder, a new entry in that folder would be invisible. */
static int deny_in_hidden_folder(const struct notification *call, const struct target *target)
{
    struct verdict verdict = {
        .kind = KIND_WRITE,
        .rule = "filesystem.allowRead",
        .reason = "its folder is hidden, so it can only be changed in place",
        .advice = "create it before the run, or allow reading its folder",
    };
    authorize_record(call, target->path, &verdict);
    return target->exists ? EBUSY : EROFS;
}

int authorize_open_parent(const struct notification *call, const struct target *target,
                          enum change change, int *parent)
{
    struct stat seen, real;
    *parent = open_without_links(call->broker->host_root, target->path,
                                 (size_t)(path_base(target->path) - target->path));
    if (*parent < 0)
        return errno;
    if (change == CHANGE_CONTENTS)
        return 0;
    if (fstat(target->parent, &seen) != 0 || fstat(*parent, &real) != 0)
        return errno;
    return same_file(&seen, &real) || hidden_sibling_may_change(call, target)
               ? 0
               : deny_in_hidden_folder(call, target);
}

int authorize(const struct notification *call, const struct target *target, enum change change,
              int *parent)
{
    struct verdict verdict = authorize_verdict(call, target, change);
    enum fs_purpose purpose =
        verdict_allows(&verdict) ? FS_TO_WRITE : git_guard_purpose(call, target);
    if (purpose != FS_TO_WRITE)
        verdict = authorize_verdict_for(call, target, change, purpose);
    if (!verdict_allows(&verdict))
        purpose = FS_TO_WRITE; /* if it goes ahead, that is on the user's word */
    int result = authorize_record_or_ask(call, target, NULL, &verdict);
    if (result != 0)
        return result;
    if (authorize_is_direct(call, target))
        return NOTIFY_CONTINUE;
    result = authorize_open_parent(call, target, change, parent);
    return result != 0 ? result : git_guard_prepare(call, target, purpose, *parent);
}

int authorize_obstacle(const struct notification *call, const struct target *target, int obstacle)
{
    if (obstacle != EROFS && (!obstacle || target->path[0] != '/' ||
                              fs_is_sandbox_private(call->broker->rules, target->path)))
        return NOTIFY_CONTINUE;
    if ((obstacle != EACCES && obstacle != EROFS) || target->path[0] != '/')
        return obstacle;
    struct verdict verdict = authorize_verdict(call, target, CHANGE_CONTENTS);
    if (verdict_allows(&verdict) || (obstacle == EACCES && !verdict.pattern))
        return obstacle;
    return authorize_record(call, target->path, &verdict);
}
