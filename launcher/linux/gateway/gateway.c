#include "launcher/linux/gateway/gateway.h"

#include "base/clock.h"
#include "base/event.h"
#include "base/fd.h"
#include "base/text.h"
#include "launcher/init/protocol/ssh_gateway.h"
#include "launcher/linux/gateway/protocol.h"
#include "launcher/linux/gateway/start_files.h"
#include "launcher/linux/memfd.h"
#include "netns/channel.h"
#include "netns/linux/helper_process.h"
#include "policy/net/net_rules.h"
#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define BATCH 64 /* of messages, so that one session can't hold the loop */

struct gateway_child {
    struct gateway *gateway;
    pid_t pid; /* 0 in a free slot */
    int channel;
    struct event *readable;
    struct record *command; /* while the remote command runs */
    uint64_t began_ms;
};

struct gateway_listener {
    int fd;
    struct event *readable;
};

struct gateway {
    struct event_base *base;
    const struct sink *sink;
    struct gateway_listener ssh, agent;
    int rules, environment;
    struct strvec variables; /* of picket-ssh itself */
    int program;             /* made for the first session */
    struct gateway_child children[GATEWAY_MAX_SESSIONS];
};

static void record_command(struct gateway_child *child, unsigned status)
{
    AUTO_FREE struct record *record = child->command;
    child->command = NULL;
    if (!record || !child->gateway->sink)
        return;
    record->finished = true;
    record->status = status;
    record->duration_ms = clock_ms() - child->began_ms;
    sink_record(child->gateway->sink, record);
}

static void end_child(struct gateway_child *child)
{
    event_release(&child->readable);
    fd_close(&child->channel);
    /* This fails if the calling program has reaped the child, whose ID may be in use again. */
    if (waitid(P_PID, (id_t)child->pid, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0) {
        kill(-child->pid, SIGKILL);
        (void)TEMP_FAILURE_RETRY(waitpid(child->pid, NULL, 0));
    }
    child->pid = 0;
    record_command(child, GATEWAY_FAILED);
}

static bool read_gateway_record(struct record *record, struct cursor *in)
{
    if (!record_decode(record, in))
        return false;
    const struct verdict *verdict = &record->verdict;
    return record->layer == LAYER_SSH && !record->notice && !record->client && !record->peer &&
           (verdict->kind == KIND_URL || verdict->kind == KIND_COMMAND) &&
           (verdict->grant == GRANT_NONE || verdict->grant == GRANT_GIT ||
            verdict->grant == GRANT_SSH || verdict->grant == GRANT_SSH_COMMAND);
}

static bool take_message(struct gateway_child *child, struct message *message)
{
    struct record record;
    message_release(message);
    if (message->type == SESSION_ENDED) {
        record_command(child, cursor_u8(&message->body));
        return true;
    }
    if (message->type == SESSION_WARNING) {
        const char *text = cursor_string(&message->body);
        if (text)
            sink_warn(child->gateway->sink, "%s", text);
        return text != NULL;
    }
    if (!read_gateway_record(&record, &message->body))
        return false;
    if (message->type == SESSION_RECORD) {
        sink_record(child->gateway->sink, &record);
        return true;
    }
    if (message->type != SESSION_BEGUN || child->command)
        return false;
    child->began_ms = clock_ms();
    child->command = record_copy(&record);
    return child->command != NULL;
}

static void on_child_readable(evutil_socket_t fd, short what, void *argument)
{
    struct gateway_child *child = argument;
    struct message message;
    struct error error;
    (void)what;
    for (int i = 0; i < BATCH && child->pid; i++) {
        enum channel_status status = channel_receive(fd, false, &message, &error);
        if (status == CHANNEL_EMPTY)
            return;
        if (status != CHANNEL_MESSAGE || !take_message(child, &message))
            end_child(child);
    }
}

static bool start_child(struct gateway_child *child, enum session_message kind, int client,
                        struct error *error)
{
    struct gateway *gateway = child->gateway;
    const int fds[SESSION_FD_COUNT] = {client, gateway->rules, gateway->environment};
    int ends[2];
    if ((gateway->program < 0 && (gateway->program = memfd_of_gateway(error)) < 0) ||
        !channel_open(ends, error))
        return false;
    AUTO_FD int ours = ends[0];
    AUTO_FD int theirs = ends[1];
    if (!channel_send(ours, (uint8_t)kind, NULL, 0, fds, COUNT_OF(fds), error) ||
        !helper_process_spawn(gateway->program, SESSION_NAME, theirs, gateway->variables.items,
                              &child->pid, error))
        return false;
    child->channel = fd_take(&ours);
    child->readable =
        event_new(gateway->base, child->channel, EV_READ | EV_PERSIST, on_child_readable, child);
    if (child->readable && event_add(child->readable, NULL) == 0)
        return true;
    end_child(child);
    return fail_memory(error);
}

static bool admit_client(struct gateway *gateway, enum session_message kind, int client,
                         struct error *error)
{
    for (size_t i = 0; i < GATEWAY_MAX_SESSIONS; i++)
        if (!gateway->children[i].pid)
            return start_child(&gateway->children[i], kind, client, error);
    return fail(error, "the SSH gateway serves at most %d sessions at one time; end one first",
                GATEWAY_MAX_SESSIONS);
}

static void on_connection(evutil_socket_t fd, short what, void *argument)
{
    struct gateway *gateway = argument;
    struct error error;
    bool for_ssh = fd == gateway->ssh.fd;
    (void)what;
    AUTO_FD int client = accept4(fd, NULL, NULL, SOCK_CLOEXEC);
    if (client >= 0 &&
        !admit_client(gateway, for_ssh ? SESSION_FOR_SSH : SESSION_FOR_AGENT, client, &error) &&
        for_ssh)
        gateway_send_exit(client, GATEWAY_FAILED, error.text);
}

static bool make_listener(struct gateway *gateway, struct gateway_listener *listener, int type,
                          struct error *error)
{
    listener->fd = fd_socket(AF_UNIX, type, 0);
    if (listener->fd < 0)
        return fail_errno(error, "can't make the SSH gateway's socket");
    listener->readable =
        event_new(gateway->base, listener->fd, EV_READ | EV_PERSIST, on_connection, gateway);
    return listener->readable || fail_memory(error);
}

/* The settings of the loader, OpenSSL and the resolver, for the process that connects. */
static bool list_own_variables(const struct ruleset *ruleset, struct strvec *variables,
                               struct error *error)
{
    static const char *const names[] = {"LD_LIBRARY_PATH=", "SSL_CERT_FILE=", "SSL_CERT_DIR=",
                                        "OPENSSL_CONF=",    "RES_OPTIONS=",   "LOCALDOMAIN="};
    for (char **entry = environ; entry && *entry; entry++)
        for (size_t i = 0; i < COUNT_OF(names); i++)
            if (text_starts(*entry, names[i]))
                gateway_add_variable(ruleset, *entry, variables);
    return !variables->failed || fail_memory(error);
}

static bool build_gateway(struct gateway *gateway, const struct ruleset *ruleset,
                          struct error *error)
{
    if (net_rules_mode(ruleset->network) == NET_HOST)
        return fail(error,
                    "with network.mode \"host\", SSH could leave without the gateway; remove "
                    "that setting, or set ssh.mode to \"direct\"");
    return gateway_set_ruleset(gateway, ruleset, error) &&
           make_listener(gateway, &gateway->ssh, SOCK_SEQPACKET, error) &&
           (!ruleset->policy->ssh.allow_signing.on ||
            make_listener(gateway, &gateway->agent, SOCK_STREAM, error));
}

struct gateway *gateway_new(struct event_base *base, const struct ruleset *ruleset,
                            const struct sink *sink, struct error *error)
{
    struct gateway *gateway = allocate(sizeof *gateway, error);
    if (!gateway)
        return NULL;
    gateway->base = base;
    gateway->sink = sink;
    gateway->ssh.fd = gateway->agent.fd = -1;
    gateway->rules = gateway->environment = gateway->program = -1;
    for (size_t i = 0; i < GATEWAY_MAX_SESSIONS; i++)
        gateway->children[i].gateway = gateway;
    if (build_gateway(gateway, ruleset, error))
        return gateway;
    gateway_free(gateway);
    return NULL;
}

int gateway_socket(const struct gateway *gateway)
{
    return gateway ? gateway->ssh.fd : -1;
}

int gateway_agent_socket(const struct gateway *gateway)
{
    return gateway ? gateway->agent.fd : -1;
}

void gateway_open(struct gateway *gateway)
{
    if (gateway && (event_add(gateway->ssh.readable, NULL) != 0 ||
                    (gateway->agent.readable && event_add(gateway->agent.readable, NULL) != 0)))
        sink_warn(gateway->sink, "the SSH gateway can't take connections");
}

bool gateway_set_ruleset(struct gateway *gateway, const struct ruleset *ruleset,
                         struct error *error)
{
    if (!gateway)
        return true;
    /* New rules may make another folder writable, so the variables are judged again. */
    AUTO_STRVEC struct strvec variables = {0};
    AUTO_FD int rules = gateway_rules_file(ruleset, gateway->sink->strict, error);
    AUTO_FD int environment = rules < 0 ? -1 : gateway_environment_file(ruleset, error);
    if (environment < 0 || !list_own_variables(ruleset, &variables, error))
        return false;
    fd_close(&gateway->rules);
    fd_close(&gateway->environment);
    strvec_free(&gateway->variables);
    gateway->rules = fd_take(&rules);
    gateway->environment = fd_take(&environment);
    gateway->variables = variables;
    variables = (struct strvec){0};
    return true;
}

void gateway_close(struct gateway *gateway)
{
    if (!gateway)
        return;
    event_release(&gateway->ssh.readable);
    event_release(&gateway->agent.readable);
    for (size_t i = 0; i < GATEWAY_MAX_SESSIONS; i++) {
        struct gateway_child *child = &gateway->children[i];
        if (child->pid && gateway->sink)
            on_child_readable(child->channel, EV_READ, child);
        if (child->pid)
            end_child(child);
    }
}

/* By now the sink's owner may be half freed, so it gets no more records. */
void gateway_free(struct gateway *gateway)
{
    if (!gateway)
        return;
    gateway->sink = NULL;
    gateway_close(gateway);
    int *const fds[] = {&gateway->ssh.fd, &gateway->agent.fd, &gateway->rules,
                        &gateway->environment, &gateway->program};
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        fd_close(fds[i]);
    strvec_free(&gateway->variables);
    free(gateway);
}
