#include "launcher/linux/gateway/session/real_ssh.h"

#include "base/fd.h"
#include "base/spawn.h"
#include "base/text.h"
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_DESCRIPTION ((size_t)1 << 20)

/* Whatever the user's configuration says, the server gets no agent, ticket, display or port, and
 * nothing that the command sends reaches an escape, a local command or another connection. */
static const char *const fixed_options[] = {"-oBatchMode=yes",
                                            "-oForwardAgent=no",
                                            "-oForwardX11=no",
                                            "-oClearAllForwardings=yes",
                                            "-oTunnel=no",
                                            "-oPermitLocalCommand=no",
                                            "-oControlMaster=no",
                                            "-oControlPath=none",
                                            "-enone",
                                            "-k",
                                            NULL};

static bool spawn_ssh(const struct ssh_session *session, const struct ssh_hop *hop,
                      const struct strvec *words, const int streams[3], pid_t *pid,
                      struct error *error)
{
    char type[300];
    const char **variables = session->environment;
    struct spawn_steps spawn;
    if (words->failed) {
        errno = ENOMEM;
        return fail_errno(error, "can't run %s", session->ssh);
    }
    /* getenv finds the first entry of a name. */
    if (session->request.flags & GATEWAY_GIT_VERSION_2)
        *--variables = "GIT_PROTOCOL=version=2";
    if (session->request.terminal_type &&
        text_format(type, sizeof type, "TERM=%s", session->request.terminal_type))
        *--variables = type;
    /* The user's own shell may be slow to start, or print where ssh expects the socket. */
    if (!hop->match_exec && !hop->proxy_command)
        *--variables = "SHELL=/bin/sh";
    spawn_begin(&spawn);
    spawn_reset_signals(&spawn);
    for (int fd = 0; fd < 3; fd++)
        spawn_dup(&spawn, streams[fd], fd);
    return spawn_finish(&spawn, session->ssh, words->items, (char *const *)variables, pid) ||
           fail_errno(error, "can't run %s", session->ssh);
}

static void add_destination(const struct ssh_hop *hop, struct strvec *words)
{
    if (hop->user)
        strvec_add_each(words, "-l", hop->user);
    strvec_add_each(words, "--", hop->host.alias);
}

static void add_session_options(const struct gateway_request *request, const char *command,
                                struct strvec *words)
{
    static const struct {
        unsigned flag;
        const char *option;
    } options[] = {{GATEWAY_SUBSYSTEM, "-s"},
                   {GATEWAY_COMPRESS, "-C"},
                   {GATEWAY_QUIET, "-q"},
                   {GATEWAY_GIT_VERSION_2, "-oSendEnv=GIT_PROTOCOL"}};
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (request->flags & options[i].flag)
            strvec_add(words, options[i].option);
    strvec_add(words, request->flags & GATEWAY_REMOTE_TERMINAL ? "-tt" : "-T");
    if (command)
        strvec_add(words, "-oRemoteCommand=none");
}

static void list_arguments(const struct ssh_session *session, const struct ssh_launch *launch,
                           const char *hand_over, struct strvec *words)
{
    const struct ssh_hop *hop = launch->hop;
    strvec_add(words, session->ssh);
    strvec_add_all(words, fixed_options);
    if (launch->socket >= 0) {
        strvec_add(words, "-oProxyUseFdpass=yes");
        strvec_printf(words, "-oProxyCommand=/proc/%d/exe " HAND_OVER_FLAG " %s", getpid(),
                      hand_over);
    }
    /* With a ProxyCommand, ssh would not make the name canonical. */
    if (hop->asked_ssh)
        strvec_printf(words, "-oHostName=%s", hop->host.real.host.text);
    if (session->request.connect_seconds)
        strvec_printf(words, "-oConnectTimeout=%u", session->request.connect_seconds);
    strvec_printf(words, "-p%u", hop->host.real.port);
    if (launch->next)
        strvec_printf(words, "-W[%s]:%u", launch->next->host.real.host.text,
                      launch->next->host.real.port);
    else
        add_session_options(&session->request, launch->command, words);
    add_destination(hop, words);
    if (launch->command)
        strvec_add(words, launch->command);
}

static int watch_exit(pid_t pid)
{
    return (int)syscall(SYS_pidfd_open, pid, 0);
}

/* The kernel picks the name. Anyone can connect to it, so only a process of this session is served.
 */
static bool listen_for_helper(int listener, struct sockaddr_un *address)
{
    socklen_t size = sizeof *address;
    return listener >= 0 && bind(listener, (struct sockaddr *)address, sizeof(sa_family_t)) == 0 &&
           listen(listener, SOMAXCONN) == 0 &&
           getsockname(listener, (struct sockaddr *)address, &size) == 0;
}

static bool serve_helper(const struct ssh_session *session, int listener, int socket, pid_t ssh,
                         struct error *error)
{
    AUTO_FD int exited = watch_exit(ssh);
    if (exited < 0)
        return fail_errno(error, "can't watch ssh");
    while (session_await(session, exited, listener) == listener) {
        struct ucred peer;
        socklen_t size = sizeof peer;
        AUTO_FD int helper = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (helper < 0)
            return fail_errno(error, "can't pass the connection to ssh");
        if (getsockopt(helper, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid > 0 &&
            getsid(peer.pid) == getpid())
            return channel_send(helper, 0, NULL, 0, &socket, 1, error);
    }
    return true;
}

bool real_ssh_start(const struct ssh_session *session, const struct ssh_launch *launch, pid_t *pid,
                    struct error *error)
{
    AUTO_STRVEC struct strvec words = {0};
    struct sockaddr_un address = {AF_UNIX};
    AUTO_FD int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (!listen_for_helper(listener, &address))
        return fail_errno(error, "can't make a socket for ssh");
    list_arguments(session, launch, address.sun_path + 1, &words);
    return spawn_ssh(session, launch->hop, &words, launch->streams, pid, error) &&
           (launch->socket < 0 || serve_helper(session, listener, launch->socket, *pid, error));
}

/* ProxyUseFdpass wants one byte with the descriptor, which is what an empty message is. */
bool real_ssh_hand_over(const char *name)
{
    struct sockaddr_un address = {AF_UNIX};
    struct message message;
    struct error error;
    AUTO_FD int link = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    return link >= 0 && text_copy(address.sun_path + 1, sizeof address.sun_path - 1, name) &&
           connect(link, (struct sockaddr *)&address,
                   (socklen_t)(sizeof(sa_family_t) + 1 + strlen(name))) == 0 &&
           channel_receive(link, true, &message, &error) == CHANNEL_MESSAGE &&
           message.fd_count == 1 && channel_send(STDOUT_FILENO, 0, NULL, 0, message.fds, 1, &error);
}

uint8_t real_ssh_wait(const struct ssh_session *session, pid_t pid)
{
    AUTO_FD int exited = watch_exit(pid);
    int status;
    if (exited < 0 || session_await(session, exited, -1) != exited ||
        waitpid(pid, &status, 0) != pid || !WIFEXITED(status))
        return GATEWAY_FAILED;
    return (uint8_t)WEXITSTATUS(status);
}

bool real_ssh_describe(const struct ssh_session *session, const struct ssh_hop *hop,
                       const char *port, struct buffer *out, struct error *error)
{
    AUTO_STRVEC struct strvec words = {0};
    char chunk[4096];
    int ends[2];
    pid_t pid;
    strvec_add_each(&words, session->ssh, "-G");
    if (port)
        strvec_add_each(&words, "-p", port);
    add_destination(hop, &words);
    AUTO_FD int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null < 0 || !fd_pipe(ends))
        return fail_errno(error, "can't make a pipe for ssh");
    AUTO_FD int output = ends[0];
    bool started = spawn_ssh(session, hop, &words, (const int[]){null, ends[1], null}, &pid, error);
    fd_close(&ends[1]);
    if (!started)
        return false;
    out->limit = MAX_DESCRIPTION;
    for (ssize_t size; (size = read(session_await(session, output, -1), chunk, sizeof chunk)) > 0;)
        buffer_add(out, chunk, (size_t)size);
    return (real_ssh_wait(session, pid) == 0 && out->size && !out->failed) ||
           fail(error, "`ssh -G %s` fails; run that outside the sandbox to see why",
                hop->host.alias);
}
