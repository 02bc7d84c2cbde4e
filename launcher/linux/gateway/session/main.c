/* picket-ssh. picket starts it from memory, with every signal blocked, as
 * launcher/linux/gateway/protocol.h describes. Nothing is freed, since it ends by a signal. */
#include "base/fd.h"
#include "base/text.h"
#include "launcher/linux/gateway/protocol.h"
#include "launcher/linux/gateway/session/real_ssh.h"
#include "launcher/linux/gateway/session/remote.h"
#include "launcher/linux/gateway/session/signer.h"
#include "netns/linux/child_protocol.h"
#include "policy/exec/command_rules.h"
#include "policy/exec/ssh/ssh_compiled.h"
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

static void on_note(void *context, enum note_level level, const char *text)
{
    AUTO_BUFFER struct buffer body = {0};
    (void)context, (void)level;
    buffer_add_string(&body, text);
    session_tell(SESSION_WARNING, &body);
}

/* Every session shares the file's offset, so it is mapped and not read. */
static bool map_file(int *file, struct cursor *bytes, struct error *error)
{
    AUTO_FD int fd = fd_take(file);
    struct stat status;
    void *start = fstat(fd, &status) == 0
                      ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0)
                      : MAP_FAILED;
    if (start == MAP_FAILED)
        return fail_errno(error, "the SSH gateway can't read its settings");
    *bytes = cursor_over(start, (size_t)status.st_size);
    return true;
}

static bool load_rules(struct ssh_session *session, int *file, struct error *error)
{
    struct cursor in;
    if (!map_file(file, &in, error))
        return false;
    session->sink = (struct sink){.note = on_note, .strict = cursor_u8(&in)};
    session->ssh = cursor_string(&in);
    struct cursor commands = cursor_blob(&in);
    const struct child_rules *rules = child_rules_decode(in, error);
    if (!rules)
        return false;
    session->ruleset = rules->ruleset;
    session->ruleset.commands = command_rules_decode(&commands, error);
    return session->ruleset.commands != NULL;
}

/* The mapping is left out of a fork, so that no confined child has the user's variables. */
static bool load_environment(struct ssh_session *session, int *file, struct error *error)
{
    struct cursor in;
    size_t count = 0;
    if (!map_file(file, &in, error))
        return false;
    if (madvise((void *)in.at, in.left, MADV_DONTFORK) != 0)
        return fail_errno(error, "the SSH gateway can't keep your variables to itself");
    const char *start = (const char *)in.at, *end = start + in.left;
    for (const char *at = start; at < end; at += strlen(at) + 1)
        count++;
    const char **entry = allocate((SPARE_VARIABLES + count + 1) * sizeof *entry, error);
    if (!entry)
        return false;
    session->environment = entry += SPARE_VARIABLES;
    for (const char *at = start; at < end; at += strlen(at) + 1)
        *entry++ = at;
    return true;
}

/* A relative path in ssh's configuration must not lead into the project. */
static bool enter_home(const struct ssh_session *session, struct error *error)
{
    return chdir(session->ruleset.ssh->home) == 0 || chdir("/") == 0 ||
           fail_errno(error, "the SSH gateway can't enter /");
}

int main(int argc, char **argv)
{
    struct message start;
    struct error error;
    if (argc == 3 && text_equal(argv[1], HAND_OVER_FLAG))
        return !real_ssh_hand_over(argv[2]);
    (void)prctl(PR_SET_NAME, SESSION_NAME, 0, 0, 0);
    /* A program that uses libpicket may ignore SIGCHLD, and have descriptors that survive exec. */
    (void)signal(SIGCHLD, SIG_DFL);
    session_keep_only(NULL, 0);
    if (getsid(0) != getpid() ||
        channel_receive(SESSION_CHANNEL, true, &start, &error) != CHANNEL_MESSAGE ||
        start.fd_count != SESSION_FD_COUNT)
        return 1;
    struct ssh_session session = {.client = start.fds[SESSION_FD_CLIENT]};
    bool loaded = load_rules(&session, &start.fds[SESSION_FD_RULES], &error) &&
                  load_environment(&session, &start.fds[SESSION_FD_ENVIRONMENT], &error) &&
                  enter_home(&session, &error);
    if (start.type == SESSION_FOR_AGENT) {
        if (!loaded || !signer_serve(&session, &error))
            on_note(NULL, NOTE_WARNING, error.text);
        _exit(0);
    }
    if (loaded)
        remote_serve(&session, &error);
    session_end(&session, GATEWAY_FAILED, error.text);
}
