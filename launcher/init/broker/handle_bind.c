/* Binding a Unix socket creates a file. The socket also remembers the path as it was given, and
 * programs pass that on to their clients, so the broker must bind to exactly the same text. It does
 * so from a child whose working directory and root are the host's. */
#include "launcher/init/broker/handlers.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "launcher/init/broker/authorize.h"
#include "launcher/init/broker/broker.h"
#include "launcher/init/broker/recording.h"
#include <errno.h>
#include <fcntl.h>
#include <linux/close_range.h>
#include <linux/openat2.h>
#include <sched.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOT_THE_SAME_FOLDER 255

struct binding {
    int socket;
    int parent; /* on the host: the one folder in which the file may appear */
    int start;  /* where the text is resolved from */
    int root;   /* the host's, or -1 to keep the sandbox's */
    char text[sizeof(struct sockaddr_un)];
};

/* Symlinks are followed only in the host's root, where the exclusive lock keeps them unchanged. */
static bool leads_to_parent(const struct binding *binding)
{
    struct stat found, wanted;
    struct open_how how = {.flags = O_PATH | O_CLOEXEC};
    how.resolve = binding->root < 0 ? RESOLVE_NO_SYMLINKS : RESOLVE_NO_MAGICLINKS;
    size_t length = (size_t)(path_base(binding->text) - binding->text);
    char parent[sizeof binding->text + 1] = {0};
    memcpy(parent, binding->text, length);
    parent[length] = '.';
    AUTO_FD int folder = (int)syscall(SYS_openat2, AT_FDCWD, parent, &how, sizeof how);
    return folder >= 0 && fstat(folder, &found) == 0 && fstat(binding->parent, &wanted) == 0 &&
           same_file(&found, &wanted);
}

static int bind_from_start(const struct binding *binding)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if ((binding->root >= 0 && (fchdir(binding->root) != 0 || chroot(".") != 0)) ||
        fchdir(binding->start) != 0 || !leads_to_parent(binding))
        return NOT_THE_SAME_FOLDER;
    memcpy(address.sun_path, binding->text, strnlen(binding->text, sizeof address.sun_path));
    return bind(binding->socket, (struct sockaddr *)&address, sizeof address) == 0 ? 0 : errno;
}

/* Some kernels let any process of the same user inspect one that is exiting, and only Landlock then
 * prevents it. So the child first releases the broker's descriptors and the host's folders. */
static void bind_and_exit(const struct binding *binding, int own_root)
{
    int result = bind_from_start(binding);
    if (fchdir(own_root) != 0 || (binding->root >= 0 && chroot(".") != 0))
        result = result ? result : EIO;
    syscall(SYS_close_range, 0U, ~0U, CLOSE_RANGE_UNSHARE);
    syscall(SYS_exit_group, result);
}

/* A new user namespace allows chroot. The child sends no SIGCHLD, so the init won't reap it. */
static int bind_in_child(struct binding *binding, int root)
{
    int status;
    AUTO_FD int own_root = open("/", O_PATH | O_CLOEXEC);
    if (own_root < 0)
        return errno;
    binding->root = root;
    long flags = CLONE_FILES | (root >= 0 ? CLONE_NEWUSER : 0);
    pid_t child = (pid_t)syscall(SYS_clone, flags, 0, 0, 0, 0);
    if (child == 0)
        bind_and_exit(binding, own_root);
    if (child < 0 || waitpid(child, &status, (int)__WCLONE) != child || !WIFEXITED(status))
        return NOT_THE_SAME_FOLDER;
    return WEXITSTATUS(status);
}

static int bind_on_host(const struct notification *call, const struct target *target,
                        struct binding *binding)
{
    char folder[PATH_MAX] = "/";
    int result = binding->text[0] == '/' ? 0 : notify_descriptor_path(call, AT_FDCWD, folder);
    AUTO_FD int socket = notify_descriptor(call, (int)call->values[0]);
    if (socket < 0)
        return errno;
    if (result != 0 || (result = notify_adopt_umask(call)) != 0)
        return result;
    AUTO_FD int start = open_without_links(call->broker->host_root, folder, strlen(folder));
    binding->socket = socket;
    binding->start = start;
    result = binding->text[0] == '/' ? NOT_THE_SAME_FOLDER : bind_in_child(binding, -1);
    if (result == NOT_THE_SAME_FOLDER)
        result = bind_in_child(binding, call->broker->host_root);
    if (result != NOT_THE_SAME_FOLDER)
        return result;
    /* As a last resort, bind by base name. The file is right, but getsockname gives only that. */
    binding->start = binding->parent;
    text_copy(binding->text, sizeof binding->text, target->name);
    result = bind_in_child(binding, -1);
    return result == NOT_THE_SAME_FOLDER ? EACCES : result;
}

int handle_bind(struct notification *call)
{
    TARGET(target);
    AUTO_FD int parent = -1;
    struct sockaddr_un address = {0};
    struct binding binding = {0};
    size_t size = (uint32_t)call->values[2];
    if (size > sizeof address || notify_read(call, call->values[1], &address, size) != 0 ||
        address.sun_family != AF_UNIX || !address.sun_path[0])
        return NOTIFY_CONTINUE;
    if (!notify_has_descriptor(call, (int)call->values[0]))
        return EBADF;
    memcpy(binding.text, address.sun_path, sizeof address.sun_path);
    int result = target_of_text(&target, call, AT_FDCWD, binding.text, 0);
    if (result != 0 || target.exists || target.slash)
        return authorize_obstacle(call, &target, result);
    if ((result = authorize(call, &target, CHANGE_ENTRY, &parent)) != 0 ||
        (result = recording_before(call, &target, parent, RECORD_ENTRY)) != 0)
        return result;
    binding.parent = parent;
    return bind_on_host(call, &target, &binding);
}
