/* Creating and removing directory entries. */
#include "launcher/init/broker/handlers.h"

#include "base/fd.h"
#include "launcher/init/broker/authorize.h"
#include "launcher/init/broker/broker.h"
#include "launcher/init/broker/git_config_save.h"
#include "launcher/init/broker/hidden_sibling.h"
#include "launcher/init/broker/recording.h"
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Returns 0 with *parent open, or else the handler's result. */
static int prepare_new_entry(const struct notification *call, struct target *target,
                             enum change change, int *parent)
{
    int result = target_of_argument(target, call, 0, 0);
    if (result != 0)
        return authorize_obstacle(call, target, result);
    if (target->exists || target->dots)
        return EEXIST;
    if (target->slash && change != CHANGE_NEW_FOLDER)
        return ENOENT;
    result = authorize(call, target, change, parent);
    if (result == 0)
        result = recording_before(call, target, *parent, RECORD_ENTRY);
    return result != 0 || change == CHANGE_LINK ? result : notify_adopt_umask(call);
}

int handle_mkdir(struct notification *call)
{
    TARGET(target);
    AUTO_FD int parent = -1;
    int result = prepare_new_entry(call, &target, CHANGE_NEW_FOLDER, &parent);
    if (result != 0)
        return result;
    if (mkdirat(parent, target.name, (mode_t)call->values[0]) != 0)
        return errno;
    created_files_add(&call->broker->created, parent, target.name);
    return 0;
}

int handle_mknod(struct notification *call)
{
    TARGET(target);
    AUTO_FD int parent = -1;
    int result = prepare_new_entry(call, &target, CHANGE_ENTRY, &parent);
    if (result != 0)
        return result;
    return mknodat(parent, target.name, (mode_t)call->values[0], (uint32_t)call->values[1]) == 0
               ? 0
               : errno;
}

int handle_symlink(struct notification *call)
{
    TARGET(target);
    AUTO_FD int parent = -1;
    char text[PATH_MAX];
    if (notify_read_text(call, call->values[0], text, sizeof text) != 0 || !*text)
        return NOTIFY_CONTINUE;
    int result = prepare_new_entry(call, &target, CHANGE_LINK, &parent);
    if (result != 0)
        return result;
    return symlinkat(text, parent, target.name) == 0 ? 0 : errno;
}

/* The errno that the kernel would return before checking any permission, or 0. */
static int unlink_precheck(const struct target *target, bool wants_folder)
{
    if (!target->exists)
        return ENOENT;
    if (S_ISDIR(target->status.st_mode))
        return !wants_folder && target->slash ? EISDIR : 0;
    return target->slash && !wants_folder ? ENOTDIR : 0;
}

static int remove_entry(const struct notification *call, const struct target *target, int parent)
{
    struct created_files *created = &call->broker->created;
    uint32_t ticket = created_files_ticket(created, &target->status);
    int result = recording_before(call, target, parent, RECORD_REMOVAL);
    if (result != 0)
        return result;
    if (unlinkat(parent, target->name, call->flags) != 0)
        return recording_settle(call, errno);
    created_files_forget(created, &target->status, ticket);
    return 0;
}

int handle_unlink(struct notification *call)
{
    TARGET(target);
    AUTO_FD int parent = -1;
    if (call->flags & ~AT_REMOVEDIR)
        return EINVAL;
    int result = target_of_argument(&target, call, 0, 0);
    if (result != 0 || target.dots)
        return authorize_obstacle(call, &target, result);
    hidden_sibling_reveal(call, &target);
    if ((result = unlink_precheck(&target, call->flags)) != 0 ||
        (result = authorize(call, &target, change_of_entry(target.status.st_mode), &parent)) != 0)
        return result;
    return git_config_is_lock(target.name) ? git_config_unlock(call, &target, parent, remove_entry)
                                           : remove_entry(call, &target, parent);
}
