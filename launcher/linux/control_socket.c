#include "launcher/control_socket.h"

#include "base/event.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"
#include "launcher/linux/control_peer.h"
#include <errno.h>
#include <inttypes.h>
#include <sys/queue.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* A client that was suspended halfway must not keep its descriptors here for ever. */
#define GREETING_TIMEOUT_SECONDS 30
#define ACCEPT_PAUSE_MICROSECONDS 100000
/* In /proc/net/unix: the flags, the type and the state of a SOCK_SEQPACKET socket that listens. */
#define LISTENING " 00010000 0005 01 "

enum caller_stage {
    AWAITING_NONCE,
    AWAITING_ECHO,
    AWAITING_REQUEST
};

/* A connection whose request has not come yet. */
struct control_caller {
    LIST_ENTRY(control_caller) link;
    struct control_server *server;
    int connection;
    struct control_peer peer;
    enum caller_stage stage;
    struct event *readable;
};

struct control_server {
    struct event_base *base;
    int listener;
    struct event *acceptable, *pause;
    LIST_HEAD(, control_caller) callers;
    struct {
        control_handler *call;
        void *argument;
    } handlers[CONTROL_REQUEST_COUNT];
};

bool control_socket_is_supported(void)
{
    return true;
}

/* Returns the address's size. */
static socklen_t make_address(const char *key, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    char *name = address->sun_path + 1;
    text_format(name, sizeof address->sun_path - 1, CONTROL_SOCKET_PREFIX "%u/%s",
                (unsigned)geteuid(), key);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name));
}

static void caller_free(struct control_caller *caller)
{
    LIST_REMOVE(caller, link);
    event_release(&caller->readable);
    control_peer_close(&caller->peer);
    fd_close(&caller->connection);
    free(caller);
}

/* The caller is freed first, because a handler may free the server. */
static void dispatch_request(struct control_caller *caller)
{
    const struct control_server *server = caller->server;
    AUTO_FD int connection = fd_take(&caller->connection);
    struct message request;
    struct error error;
    caller_free(caller);
    if (channel_receive(connection, false, &request, &error) != CHANNEL_MESSAGE)
        return;
    if (request.type < CONTROL_REQUEST_COUNT && server->handlers[request.type].call)
        server->handlers[request.type].call(server->handlers[request.type].argument, &connection,
                                            &request);
    message_release(&request);
}

static bool continue_greeting(struct control_caller *caller)
{
    struct control_greeting greeting;
    struct error error;
    if (caller->stage++ == AWAITING_ECHO)
        return control_peer_verify(&caller->peer, caller->connection, &greeting, &error);
    return recv(caller->connection, &greeting, sizeof greeting, 0) == sizeof greeting &&
           control_peer_greet(&caller->peer, caller->connection, greeting.nonce);
}

static void on_caller_readable(evutil_socket_t fd, short what, void *argument)
{
    struct control_caller *caller = argument;
    (void)fd;
    if (what & EV_READ && caller->stage == AWAITING_REQUEST)
        dispatch_request(caller);
    else if (!(what & EV_READ) || !continue_greeting(caller))
        caller_free(caller);
}

static void on_pause_over(evutil_socket_t fd, short what, void *argument)
{
    const struct control_server *server = argument;
    (void)fd, (void)what;
    event_add(server->acceptable, NULL);
}

/* A stranger is dropped at once, so it can't use up descriptors. */
static void on_acceptable(evutil_socket_t fd, short what, void *argument)
{
    struct control_server *server = argument;
    struct error error;
    (void)what;
    AUTO_FD int connection = accept4(fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (connection < 0 && errno != EAGAIN &&
        event_add(server->pause, &(struct timeval){.tv_usec = ACCEPT_PAUSE_MICROSECONDS}) == 0)
        event_del(server->acceptable);
    struct control_caller *caller = connection < 0 ? NULL : allocate(sizeof *caller, &error);
    if (!caller)
        return;
    caller->server = server;
    caller->connection = fd_take(&connection);
    LIST_INSERT_HEAD(&server->callers, caller, link);
    if (control_peer_open(&caller->peer, caller->connection, &error))
        caller->readable = event_new(server->base, caller->connection, EV_READ | EV_PERSIST,
                                     on_caller_readable, caller);
    if (!caller->readable ||
        event_add(caller->readable, &(struct timeval){.tv_sec = GREETING_TIMEOUT_SECONDS}) != 0)
        caller_free(caller);
}

static bool start_listening(struct control_server *server, const char *key, struct error *error)
{
    struct sockaddr_un address;
    char random_key[32];
    uint64_t number = 0;
    if (!key && getrandom(&number, sizeof number, 0) != sizeof number)
        return fail_errno(error, "can't name the control socket");
    text_format(random_key, sizeof random_key, "run/%016" PRIx64, number);
    socklen_t size = make_address(key ? key : random_key, &address);
    server->listener = fd_socket(AF_UNIX, SOCK_SEQPACKET, 0);
    if (server->listener < 0 || bind(server->listener, (struct sockaddr *)&address, size) != 0 ||
        listen(server->listener, SOMAXCONN) != 0)
        return fail_errno(error, "can't open the control socket");
    server->acceptable =
        event_new(server->base, server->listener, EV_READ | EV_PERSIST, on_acceptable, server);
    server->pause = evtimer_new(server->base, on_pause_over, server);
    return (server->acceptable && server->pause && event_add(server->acceptable, NULL) == 0) ||
           fail_memory(error);
}

struct control_server *control_server_new(struct event_base *base, const char *key,
                                          struct error *error)
{
    struct control_server *server = allocate(sizeof *server, error);
    if (!server)
        return NULL;
    *server = (struct control_server){.base = base, .listener = -1};
    if (start_listening(server, key, error))
        return server;
    control_server_free(server);
    return NULL;
}

void control_server_handle(struct control_server *server, enum control_request request,
                           control_handler *handler, void *argument)
{
    server->handlers[request].call = handler;
    server->handlers[request].argument = argument;
}

void control_server_free(struct control_server *server)
{
    if (!server)
        return;
    for (struct control_caller *caller = LIST_FIRST(&server->callers), *next; caller;
         caller = next) {
        next = LIST_NEXT(caller, link);
        caller_free(caller);
    }
    event_release(&server->acceptable);
    event_release(&server->pause);
    fd_close(&server->listener);
    free(server);
}

bool control_socket_list(struct strvec *keys, struct error *error)
{
    AUTO_BUFFER struct buffer table = {0};
    char prefix[32], *rest = NULL;
    if (!file_read("/proc/net/unix", BUFFER_DEFAULT_LIMIT, &table, error))
        return false;
    text_format(prefix, sizeof prefix, " @" CONTROL_SOCKET_PREFIX "%u/", (unsigned)geteuid());
    for (char *line = table.data ? strtok_r(table.data, "\n", &rest) : NULL; line;
         line = strtok_r(NULL, "\n", &rest)) {
        const char *name = strstr(line, prefix);
        if (name && strstr(line, LISTENING) && !strvec_has(keys, name + strlen(prefix)))
            strvec_add(keys, name + strlen(prefix));
    }
    return !keys->failed || fail_memory(error);
}

/* A greeting that can't be sent shows in the next receive, as a peer that has gone. */
static bool greet_server(int connection, struct error *error)
{
    struct control_peer peer;
    struct control_greeting greeting;
    bool verified = control_peer_open(&peer, connection, error);
    if (verified && !control_peer_greet(&peer, connection, 0))
        shutdown(connection, SHUT_RDWR);
    verified = verified && control_peer_verify(&peer, connection, &greeting, error);
    if (verified && !control_peer_greet(&peer, connection, greeting.nonce))
        shutdown(connection, SHUT_RDWR);
    control_peer_close(&peer);
    return verified;
}

int control_socket_connect(const char *key, unsigned timeout_seconds, struct error *error)
{
    struct sockaddr_un address;
    struct timeval timeout = {.tv_sec = timeout_seconds};
    socklen_t size = make_address(key, &address);
    AUTO_FD int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (connection < 0 ||
        setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) != 0 ||
        setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) != 0 ||
        TEMP_FAILURE_RETRY(connect(connection, (struct sockaddr *)&address, size)) != 0) {
        error_set_errno(error, "can't connect to the control socket");
        return -1;
    }
    return greet_server(connection, error) ? fd_take(&connection) : -1;
}

pid_t control_socket_peer(int connection)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 ? peer.pid : -1;
}
