#include "launcher/init/exec/judge.h"

#include "base/text.h"
#include "launcher/init/exec/judge_protocol.h"
#include "netns/channel.h"
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Refuses paths through /proc/self, which would open a different file for the judge than for ssh.
 */
static int open_configuration(const char *path)
{
    struct open_how how = {.flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
                           .resolve = RESOLVE_NO_MAGICLINKS};
    if (text_starts(path, "/dev/fd/") || text_starts(path, "/proc/")) {
        errno = ELOOP;
        return -1;
    }
    int fd = (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof how);
    return fd < 0 && errno == ENOSYS ? open(path, (int)how.flags) : fd;
}

bool judge_read_rules(struct command_context *rules, struct cursor *encoded, struct error *error)
{
    *rules = (struct command_context){.open_file = open_configuration};
    rules->commands = command_rules_decode(encoded, error);
    rules->ssh = rules->commands ? ssh_rules_decode(encoded, error) : NULL;
    rules->home = cursor_string(encoded);
    return rules->ssh != NULL;
}

static bool answer_request(struct command_context context, const struct buffer *request,
                           int channel, struct error *error)
{
    AUTO_BUFFER struct buffer denial = {0};
    struct cursor in = cursor_over(request->data, request->size);
    struct command_finding finding;
    struct command_exec exec;
    struct arena arena = {0};
    bool decoded = !request->failed && judge_request_decode(&context, &exec, &arena, &in);
    if (!ssh_rules_in_force(context.ssh))
        context.cwd = "/";
    bool allowed = decoded && command_check_exec(&context, &exec, &finding);
    if (decoded && !allowed)
        judge_denial_encode(&finding, &denial);
    arena_free(&arena);
    if (!decoded || denial.failed)
        return fail(error, "the command judge ran out of memory");
    return channel_send(channel, allowed ? JUDGE_ALLOWED : JUDGE_DENIED, denial.data, denial.size,
                        NULL, 0, error);
}

bool judge_serve(const struct command_context *rules, int channel, struct error *error)
{
    struct message message;
    for (;;) {
        AUTO_BUFFER struct buffer request = {0};
        do {
            enum channel_status status = channel_receive(channel, true, &message, error);
            if (status != CHANNEL_MESSAGE)
                return status == CHANNEL_CLOSED;
            buffer_add(&request, message.body.at, message.body.left);
        } while (message.type == JUDGE_PART);
        if (!answer_request(*rules, &request, channel, error))
            return false;
    }
}
