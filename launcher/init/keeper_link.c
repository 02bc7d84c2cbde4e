#include "launcher/init/keeper_link.h"

#include "base/fd.h"
#include "netns/channel.h"
#include <fcntl.h>
#include <linux/nsfs.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define MOUNT_NAMESPACE "/proc/self/ns/mnt"

/* The keeper joins the owner of the mount namespace. The ioctl fails if that is one above ours. */
bool keeper_link_counts_as_task(void)
{
    AUTO_FD int mounts = open(MOUNT_NAMESPACE, O_RDONLY | O_CLOEXEC);
    AUTO_FD int owner = mounts < 0 ? -1 : ioctl(mounts, NS_GET_USERNS);
    return owner >= 0;
}

bool keeper_link_serve(const struct launch *launch, int *link, struct error *error)
{
    struct message message;
    if (channel_receive(*link, true, &message, error) != CHANNEL_MESSAGE)
        return fail(error, "the run was ended, because %s, which keeps denied files hidden, died",
                    LAUNCH_KEEPER_NAME);
    uint32_t number = cursor_u32(&message.body);
    if (message.type == LAUNCH_KEEPER_READY) {
        if (!number)
            fd_close(link);
        return true;
    }
    const char *text = cursor_string(&message.body);
    if (message.type != LAUNCH_NOTE || !text)
        return fail(error, "%s", text ? text : "the mask keeper's message arrived damaged");
    sink_warn(&launch->sink, "%s", text);
    return true;
}

bool keeper_link_open(const struct launch *launch, int channel, int *link, struct error *error)
{
    int ends[2], spec = launch->fds[LAUNCH_FD_SPEC];
    AUTO_FD int program = open("/proc/self/exe", O_PATH | O_CLOEXEC);
    AUTO_FD int mounts = open(MOUNT_NAMESPACE, O_RDONLY | O_CLOEXEC);
    if (program < 0 || mounts < 0 || lseek(spec, 0, SEEK_SET) != 0)
        return fail_errno(error, "can't prepare to keep denied files hidden");
    if (!channel_open(ends, error))
        return false;
    *link = ends[0];
    bool sent =
        channel_send(*link, LAUNCH_BEGIN, NULL, 0, (int[]){spec, mounts}, 2, error) &&
        channel_send(channel, LAUNCH_START_KEEPER, NULL, 0, (int[]){program, ends[1]}, 2, error);
    fd_close(&ends[1]);
    /* Under --strict there are no warnings, so the first message says whether the keeper works. */
    return sent && (!launch->sink.strict || keeper_link_serve(launch, link, error));
}
