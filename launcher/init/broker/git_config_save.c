#include "launcher/init/broker/git_config_save.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "launcher/init/broker/authorize.h"
#include "launcher/init/broker/broker.h"
#include "launcher/init/broker/own_copy.h"
#include "launcher/init/broker/questions.h"
#include "launcher/init/broker/recording.h"
#include "policy/fs/git_checkout.h"
#include "policy/fs/git_config.h"
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

struct config_file {
    struct buffer text;
    struct git_config config;
};

bool git_config_is_lock(const char *name)
{
    return text_equal(name, "config.lock") || text_equal(name, "config.worktree.lock");
}

static bool may_write_for(const struct notification *call, const struct target *target,
                          enum fs_purpose purpose)
{
    struct verdict verdict = authorize_verdict_for(call, target, CHANGE_ENTRY, purpose);
    return verdict_allows(&verdict);
}

static bool is_own(const struct notification *call, const struct target *lock)
{
    const struct fs_history *history = &call->broker->created.view;
    return !history->predates_run(history->context, lock->path);
}

bool git_config_is_saved_by(const struct notification *call, const struct target *from,
                            const struct target *to)
{
    return git_config_is_lock(from->name) && !call->flags && text_starts(from->path, to->path) &&
           text_equal(from->path + strlen(to->path), ".lock") &&
           !may_write_for(call, to, FS_TO_WRITE) && may_write_for(call, to, FS_TO_SAVE_CONFIG) &&
           may_write_for(call, from, FS_TO_SAVE_CONFIG) && is_own(call, from);
}

static bool read_config(int folder, const char *name, struct config_file *file)
{
    if (!git_read_file_at(folder, name, GIT_CONFIG_MAX_SIZE, &file->text))
        return false;
    errno = EINVAL;
    return git_config_parse(file->text.data, file->text.size, &file->config);
}

static void free_config(struct config_file *file)
{
    buffer_free(&file->text);
    git_config_free(&file->config);
}

/* A key with a wildcard in its subsection would make the suggested grant cover others. */
static int refuse_save(const struct notification *call, const struct target *to, const char *key)
{
    struct verdict verdict = authorize_verdict(call, to, CHANGE_ENTRY);
    verdict.reason = key ? "a key that is not known to be harmless would change"
                         : "picket can't compare the old config with the new";
    if (!key || strpbrk(key, "*?[\\"))
        return authorize_record(call, to->path, &verdict);
    verdict.grant = GRANT_GIT_CONFIG;
    return authorize_record_value(call, to->path, &verdict, key);
}

/* No grant is suggested, since it would also let a run set the key. */
static int refuse_key(const struct notification *call, const struct target *to,
                      const struct git_config *after, const char *key)
{
    for (size_t i = 0; i < after->count; i++)
        if (strcasecmp(after->entries[i].key, key) == 0)
            return refuse_save(call, to, key);
    AUTO_BUFFER struct buffer advice = {0};
    buffer_add_text(&advice, "remove ");
    text_add_shell(&advice, key);
    buffer_add_text(&advice, " from outside the sandbox");
    struct verdict verdict = authorize_verdict(call, to, CHANGE_ENTRY);
    verdict.reason = "it would remove a key that must stay";
    verdict.advice = advice.failed ? NULL : buffer_text(&advice);
    return authorize_record(call, to->path, &verdict);
}

/* The question has every value that the key would have, so a yes is for those alone. Returns as
 * questions_ask_for_call does. */
static int ask_for_key(const struct notification *call, const struct target *to,
                       const struct git_config *after, const char *key)
{
    AUTO_BUFFER struct buffer text = {.limit = PATH_MAX};
    for (size_t i = 0; i < after->count; i++) {
        const struct git_config_entry *entry = &after->entries[i];
        if (strcasecmp(entry->key, key) != 0)
            continue;
        text_add_shell(&text, entry->key);
        buffer_add_text(&text, " = ");
        text_add_shell(&text, entry->value ? entry->value : "true");
        buffer_add_text(&text, ", ");
    }
    if (!text.size) {
        text_add_shell(&text, key);
        buffer_add_text(&text, " removed, ");
    }
    buffer_add_text(&text, "in ");
    text_add_shell(&text, to->path);
    struct record denial = {LAYER_FS, authorize_verdict(call, to, CHANGE_ENTRY), buffer_text(&text),
                            key, "rename"};
    denial.verdict.grant = GRANT_GIT_CONFIG;
    return text.failed ? EACCES : questions_ask_for_call(call, &denial, denial.subject);
}

/* Under --ask, each key that the user agrees to counts as allowed for this save. */
static int check_keys(const struct notification *call, const struct target *to,
                      struct git_config_change change)
{
    AUTO_STRVEC struct strvec keys = {0};
    strvec_add_all(&keys, (const char *const *)change.allowed_keys->items);
    change.allowed_keys = &keys;
    for (const struct git_config_entry *refused; (refused = git_config_refused(&change));) {
        bool askable = call->broker->questions && !keys.failed && !strpbrk(refused->key, "*?[\\") &&
                       !strvec_has(&keys, refused->key);
        int result = askable ? ask_for_key(call, to, change.after, refused->key) : EACCES;
        if (result != 0)
            return result == EACCES ? refuse_key(call, to, change.after, refused->key) : result;
        strvec_add(&keys, refused->key);
    }
    return 0;
}

/* Only config.worktree may be missing. A run that could make a `config` anew could first remove it,
 * and so give a remote another URL. */
static int compare_configs(const struct notification *call, const struct target *from,
                           const struct target *to, int parent, struct config_file *after)
{
    __attribute__((cleanup(free_config))) struct config_file before = {0};
    struct git_config_change change = {&before.config, &after->config,
                                       &call->broker->rules->git_keys,
                                       .of_worktree = !text_equal(to->name, "config")};
    if ((!read_config(parent, to->name, &before) && (errno != ENOENT || !change.of_worktree)) ||
        !read_config(parent, from->name, after))
        return refuse_save(call, to, NULL);
    return check_keys(call, to, change);
}

int git_config_save(const struct notification *call, const struct target *from,
                    const struct target *to)
{
    __attribute__((cleanup(free_config))) struct config_file after = {0};
    struct created_files *created = &call->broker->created;
    struct verdict verdict = authorize_verdict_for(call, to, CHANGE_ENTRY, FS_TO_SAVE_CONFIG);
    struct stat model = from->status;
    AUTO_FD int parent = -1;
    int result = authorize_open_parent(call, to, CHANGE_ENTRY, &parent);
    if (result != 0 || (result = compare_configs(call, from, to, parent, &after)) != 0 ||
        (result = authorize_record(call, to->path, &verdict)) != 0 ||
        (result = recording_before_copy(call, from, parent, to, parent, RECORD_REMOVAL)) != 0)
        return result;
    model.st_mode = to->exists ? to->status.st_mode : model.st_mode & ~(mode_t)S_IWOTH;
    if ((result = own_copy_install(parent, to->name, &after.text, &model)) != 0)
        return result;
    uint32_t ticket = created_files_ticket(created, &from->status);
    if (unlinkat(parent, from->name, 0) != 0)
        return errno;
    created_files_forget(created, &from->status, ticket);
    return 0;
}

/* Two threads could both find the lock to be the run's. The second might then remove one that git
 * has just made outside, and the command could put its own in that place. */
int git_config_unlock(const struct notification *call, const struct target *lock, int parent,
                      int (*remove)(const struct notification *, const struct target *, int))
{
    pthread_mutex_t *mutex = &call->broker->created.unlocking;
    struct stat status;
    int result = pthread_mutex_lock(mutex);
    if (result != 0)
        return result;
    if (fstatat(parent, lock->name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        result = errno;
    else if (is_own(call, lock) || may_write_for(call, lock, FS_TO_WRITE))
        result = remove(call, lock, parent);
    else
        result = ENOENT;
    pthread_mutex_unlock(mutex);
    return result;
}
