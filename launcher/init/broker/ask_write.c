#include "launcher/init/broker/ask_write.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "launcher/init/broker/broker.h"
#include "launcher/init/broker/git_config_save.h"
#include "launcher/init/broker/git_guard.h"
#include "launcher/init/broker/questions.h"
#include "policy/fs/git_checkout.h"
#include "policy/fs/temporary_name.h"
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

/* How many of the caller's descriptors are searched for the file that it is editing. */
#define SEARCHED_DESCRIPTORS 16

static bool is_excepted(const struct fs_rules *rules, const struct fs_rule *deny, const char *path)
{
    FS_EACH (exception, rules, FS_EXCEPT_READ, FS_EXCEPT_WRITE)
        if (fs_lifts(exception, deny) && fs_covers(exception, path))
            return true;
    return false;
}

/* The rules protect policies only in granted folders. The other two are the broker's to manage. */
static bool is_reserved_name(const char *name)
{
    static const char *const names[] = {"fence.jsonc", "fence.json", GIT_DISTRUST_FILE};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcasecmp(name, names[i]) == 0)
            return true;
    return git_config_is_lock(name);
}

/* A verdict names one deny, so all are looked at: a firmer one may lie beneath it. */
static bool person_may_allow(const struct broker *broker, const char *path)
{
    const struct fs_rules *rules = broker->rules;
    struct verdict read = fs_judge(rules, FS_READ, path, NULL);
    if (!verdict_allows(&read) || fs_is_sandbox_private(rules, path) ||
        is_reserved_name(path_base(path)))
        return false;
    FS_EACH (deny, rules, FS_DENY_WRITE, FS_DENY_WRITE)
        if ((deny->rank >= FS_RANK_FILE || deny->source.origin.managed) &&
            fs_applies(rules, deny, path, &broker->created.view) && !is_excepted(rules, deny, path))
            return false;
    return true;
}

/* A file with a second name would change under that name too, or could be changed through it. */
static bool is_plain_file(const struct target *target)
{
    return S_ISREG(target->status.st_mode) && target->status.st_nlink == 1;
}

/* Finds the consent that the call needs, and its use. False if no consent covers such a call. */
static bool classify_call(const struct notification *call, const struct target *target,
                          const struct target *moved, enum consent_kind *kind,
                          enum consent_use *use)
{
    bool folder = target->exists && S_ISDIR(target->status.st_mode);
    bool file = !target->exists || is_plain_file(target);
    *kind = folder ? CONSENT_FOLDER : CONSENT_FILE;
    *use = CONSENT_TO_FILL;
    switch (call->trap->operation) {
    case OP_MKDIR:
        *kind = CONSENT_NEW_FOLDER;
        return true;
    case OP_OPEN:
    case OP_OPEN_HOW:
    case OP_TRUNCATE:
        return file;
    case OP_RENAME:
        *use = moved == target ? CONSENT_TO_PREPARE : CONSENT_TO_FILL;
        return file && moved && is_plain_file(moved) && !((unsigned)call->flags & RENAME_EXCHANGE);
    case OP_UNLINK:
        *use = CONSENT_TO_PREPARE;
        return call->flags & AT_REMOVEDIR ? folder : S_ISREG(target->status.st_mode);
    case OP_CHMOD:
    case OP_CHOWN:
    case OP_TIMES:
    case OP_SET_XATTR:
    case OP_REMOVE_XATTR:
        *use = CONSENT_TO_ADJUST;
        return file || folder;
    default:
        return false;
    }
}

/* Whether the sandbox sees the host's own file, and the user could make the change outside it. */
static bool host_would_allow(const struct notification *call, const struct target *target,
                             enum consent_use use)
{
    struct stat seen, real;
    AUTO_FD int parent = open_without_links(call->broker->host_root, target->path,
                                            (size_t)(path_base(target->path) - target->path));
    if (parent < 0 || fstat(parent, &real) != 0 || fstat(target->parent, &seen) != 0 ||
        !same_file(&seen, &real))
        return false;
    if (target->exists && (fstatat(parent, target->name, &real, AT_SYMLINK_NOFOLLOW) != 0 ||
                           !same_file(&target->status, &real)))
        return false;
    if (use == CONSENT_TO_ADJUST && real.st_uid == geteuid())
        return true;
    enum operation operation = call->trap->operation;
    bool in_place = target->exists && operation != OP_UNLINK && operation != OP_RENAME;
    return faccessat(parent, in_place ? target->name : ".", W_OK, 0) == 0;
}

static bool is_in_same_folder(const char *one, const char *other)
{
    size_t length = (size_t)(path_base(one) - one);
    return path_base(other) == other + length && strncmp(one, other, length) == 0;
}

/* Finds the file that a new one is probably going to replace: the one that it is named after or,
 * for a random name as sed -i makes, one beside it that the caller has open. The question names
 * both, so a wrong guess gives nothing away. */
static bool find_original(const struct notification *call, const struct target *target,
                          char out[PATH_MAX])
{
    struct stat status;
    const char *path = target->path, *name = path_base(path);
    size_t stem = temporary_name_stem(name);
    if (stem && text_format(out, PATH_MAX, "%.*s", (int)((size_t)(name - path) + stem), path))
        return lstat(out, &status) == 0 ? S_ISREG(status.st_mode) : memchr(name, '.', stem) != NULL;
    if (strchr(name, '.') || !temporary_name_is_random(name))
        return false;
    for (int fd = STDERR_FILENO + 1; fd < SEARCHED_DESCRIPTORS; fd++)
        if (notify_descriptor_path(call, fd, out) == 0 && is_in_same_folder(path, out) &&
            lstat(out, &status) == 0 && S_ISREG(status.st_mode))
            return true;
    return false;
}

/* Whether the call creates the temporary file of a save that needs the user's consent too. */
static bool starts_save(const struct notification *call, const struct target *target,
                        char original[PATH_MAX], struct verdict *verdict)
{
    enum operation operation = call->trap->operation;
    if ((operation != OP_OPEN && operation != OP_OPEN_HOW) || target->exists ||
        !find_original(call, target, original) || !person_may_allow(call->broker, original))
        return false;
    struct verdict own =
        fs_judge(call->broker->rules, FS_WRITE, original, &call->broker->created.view);
    if (verdict_allows(&own))
        return false;
    *verdict = own;
    return true;
}

bool ask_write(const struct notification *call, const struct target *target,
               const struct target *moved, const char *action, struct verdict *verdict)
{
    static const struct verdict agreed = {VERDICT_ALLOW, KIND_WRITE, .rule = "--ask"};
    struct consent wanted = {.subject = target->path, .pattern = verdict->pattern};
    struct record denial = {LAYER_FS, *verdict, target->path, .action = action};
    struct verdict refusal;
    enum consent_use use;
    char original[PATH_MAX];
    if (!classify_call(call, target, moved, &wanted.kind, &use) || target->denial ||
        strlen(target->path) >= PATH_MAX || git_guard_refuses_entry(call, target, &refusal) ||
        !person_may_allow(call->broker, target->path) || !host_would_allow(call, target, use))
        return false;
    if (questions_use_consent(call, &wanted, use)) {
        *verdict = agreed;
        return false;
    }
    if (!starts_save(call, target, original, &denial.verdict))
        return questions_ask(call, &denial, &wanted);
    denial.subject = wanted.subject = original;
    denial.value = target->path;
    wanted.pattern = denial.verdict.pattern;
    if (!questions_use_consent(call, &wanted, CONSENT_TO_PREPARE))
        return questions_ask(call, &denial, &wanted);
    questions_add_consent(call, &(struct consent){CONSENT_TEMPORARY, target->path});
    *verdict = agreed;
    return false;
}

bool ask_write_is_full_folder(const struct target *target)
{
    AUTO_FD int fd =
        openat(target->parent, target->name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder)
        return false;
    fd_take(&fd);
    const struct dirent *entry;
    while ((entry = readdir(folder)) &&
           (text_equal(entry->d_name, ".") || text_equal(entry->d_name, "..")))
        continue;
    bool full = entry != NULL;
    closedir(folder);
    return full;
}
