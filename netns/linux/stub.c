#include "netns/linux/stub.h"

#include "base/event.h"
#include "base/fd.h"
#include "netns/binding.h"
#include "netns/dedup.h"
#include "netns/dns.h"
#include "netns/linux/client_names.h"

enum {
    DNS_PORT = 53,
    BATCH = 32,      /* so that a flood of queries can't starve connections */
    MAX_QUERY = 512, /* longer packets are truncated, which is safe: only the question is read */
};

struct stub {
    const struct services *services;
    struct fake_ips *fake_ips;
    int fd;
    struct event *readable;
    stub_prepare *prepare;
    void *argument;
    struct dedup dedup;
    bool held, warned_full;
    struct sockaddr_storage client;
    socklen_t client_size;
    uint8_t reply[DNS_MAX_REPLY];
    size_t reply_size;
};

static enum dns_code assign_fake_ip(struct stub *stub, const struct host *name,
                                    struct address *address)
{
    bool fresh;
    if (fake_ip_assign(stub->fake_ips, name, address, &fresh)) {
        stub->held = fresh && stub->prepare && stub->prepare(stub->argument, address);
        return DNS_NO_ERROR;
    }
    if (!stub->warned_full)
        sink_warn(stub->services->sink,
                  "a run can look up %d different names; further ones need the proxy variables",
                  FAKE_IP_MAX);
    stub->warned_full = true;
    return DNS_SERVER_FAILURE;
}

static void report_denial(struct stub *stub, const struct host *name, const struct verdict *verdict)
{
    struct record record = {.layer = LAYER_DNS,
                            .verdict = *verdict,
                            .subject = name->text,
                            .action = "LOOKUP",
                            .host = name->text};
    if (dedup_seen(&stub->dedup, name->text))
        return;
    record.program = client_name_of_datagram(stub->services->client_names, stub->fd,
                                             (const struct sockaddr *)&stub->client);
    sink_record(stub->services->sink, &record);
}

/* Returns the response code. `address` is left unchanged if the reply has no address. */
static enum dns_code decide_query(struct stub *stub, const struct dns_query *query,
                                  struct address *address)
{
    if (query->refusal != DNS_NO_ERROR)
        return query->refusal;
    /* Libraries make reverse look-ups on their own, and no rule could allow one, so they aren't
     * reported. */
    if (query->type == DNS_PTR)
        return DNS_NO_SUCH_NAME;
    if (host_is_loopback(&query->name)) {
        *address = loopback_address(query->type == DNS_AAAA ? AF_INET6 : AF_INET);
        return DNS_NO_ERROR;
    }
    struct verdict verdict = net_check_name(stub->services->ruleset->network, &query->name);
    if (verdict.outcome == VERDICT_DENY) {
        report_denial(stub, &query->name, &verdict);
        return DNS_NO_SUCH_NAME;
    }
    return query->type == DNS_A ? assign_fake_ip(stub, &query->name, address) : DNS_NO_ERROR;
}

/* A client whose reply is lost asks again. */
static void send_reply(const struct stub *stub)
{
    (void)sendto(stub->fd, stub->reply, stub->reply_size, MSG_DONTWAIT,
                 (const struct sockaddr *)&stub->client, stub->client_size);
}

static void answer_query(struct stub *stub, const uint8_t *packet, size_t size)
{
    struct dns_query query;
    struct address address = {0};
    if (!dns_parse(&query, packet, size))
        return;
    enum dns_code code = decide_query(stub, &query, &address);
    stub->reply_size = dns_reply(&query, code, address.family ? &address : NULL, stub->reply);
    if (stub->held)
        event_del(stub->readable);
    else
        send_reply(stub);
}

static void on_readable(evutil_socket_t fd, short what, void *argument)
{
    (void)what;
    struct stub *stub = argument;
    for (int i = 0; i < BATCH && !stub->held; i++) {
        uint8_t packet[MAX_QUERY];
        stub->client_size = sizeof stub->client;
        ssize_t size = recvfrom(fd, packet, sizeof packet, MSG_DONTWAIT,
                                (struct sockaddr *)&stub->client, &stub->client_size);
        if (size < 0)
            return;
        answer_query(stub, packet, (size_t)size);
    }
}

/* A lost query costs its client seconds, so make room for a burst. The kernel caps the figure. */
static void enlarge_receive_buffer(int fd)
{
    (void)fd_set_option(fd, SOL_SOCKET, SO_RCVBUF, 4 << 20);
}

struct stub *stub_new(const struct services *services, struct fake_ips *fake_ips, int fd,
                      struct error *error)
{
    struct address loopback = loopback_address(AF_INET);
    struct stub *stub = allocate(sizeof *stub, error);
    if (!stub) {
        fd_close(&fd);
        return NULL;
    }
    *stub = (struct stub){.services = services, .fake_ips = fake_ips, .fd = fd};
    enlarge_receive_buffer(fd);
    stub->readable = event_new(services->base, fd, EV_READ | EV_PERSIST, on_readable, stub);
    if (stub->readable && bind_to(fd, &loopback, DNS_PORT) && event_add(stub->readable, NULL) == 0)
        return stub;
    error_set_errno(error, "can't serve names in the sandbox");
    stub_free(stub);
    return NULL;
}

void stub_free(struct stub *stub)
{
    if (!stub)
        return;
    event_release(&stub->readable);
    fd_close(&stub->fd);
    free(stub);
}

void stub_on_new_name(struct stub *stub, stub_prepare *prepare, void *argument)
{
    stub->prepare = prepare;
    stub->argument = argument;
}

void stub_resume(struct stub *stub)
{
    stub->held = false;
    send_reply(stub);
    if (event_add(stub->readable, NULL) != 0)
        sink_warn(stub->services->sink, "the sandbox's name server has stopped: out of memory");
}
