#include "tests/support/proxy_rig.h"

#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"
#include "tests/support/unit.h"
#include <errno.h>
#include <event2/event.h>
#include <netinet/in.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 30000
};

static void on_record(void *context, const struct record *record)
{
    struct rig *rig = context;
    buffer_printf(&rig->records, "%s %s %u %s\n",
                  verdict_allows(&record->verdict) ? "allowed" : "denied", record->action,
                  record->status, record->host);
}

static void *on_ask(void *context, const struct record *record, sink_answer *answer, void *argument)
{
    struct rig *rig = context;
    assert_int_equal(record->verdict.outcome, VERDICT_ASK);
    rig->answer = answer;
    rig->answer_argument = argument;
    return rig;
}

static void on_withdraw(void *context, void *question)
{
    assert_ptr_equal(context, question);
    ((struct rig *)context)->answer = NULL;
}

static int listen_anywhere(uint16_t *port)
{
    struct sockaddr_in address = {.sin_family = AF_INET};
    socklen_t size = sizeof address;
    int fd = fd_socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(fd, (struct sockaddr *)&address, size), 0);
    assert_int_equal(listen(fd, 64), 0);
    assert_int_equal(getsockname(fd, (struct sockaddr *)&address, &size), 0);
    *port = ntohs(address.sin_port);
    return fd;
}

static struct ruleset *load_ruleset(void)
{
    static const char text[] = "{\"network\": {\"allowedDomains\": [\"127.0.0.1\"], "
                               "\"deniedDomains\": [\"bad.test\"], \"defaultAction\": \"ask\"}}";
    struct error error;
    struct context context;
    const struct policy_request request = {.settings = "/tmp/rig.json"};
    assert_true(file_replace(request.settings, text, strlen(text), 0600, &error));
    assert_true(context_init(&context, "/tmp", NULL, &error));
    struct ruleset *ruleset = ruleset_load(&request, &context, &error);
    if (!ruleset)
        fail_msg("%s", error.text);
    return ruleset;
}

int rig_open(void **state)
{
    struct error error;
    struct rig *rig = *state = calloc(1, sizeof *rig);
    assert_non_null(rig);
    assert_true(signal(SIGPIPE, SIG_IGN) != SIG_ERR);
    rig->sink = (struct sink){.record = on_record,
                              .ask = on_ask,
                              .withdraw = on_withdraw,
                              .context = rig,
                              .wants_allowed = true};
    rig->base = event_base_new();
    rig->ruleset = load_ruleset();
    rig->proxy = proxy_new(rig->base, rig->ruleset, &rig->sink, &error);
    assert_non_null(rig->proxy);
    assert_true(proxy_listen(rig->proxy, listen_anywhere(&rig->proxy_port), &error));
    rig->origin = listen_anywhere(&rig->origin_port);
    return 0;
}

int rig_close(void **state)
{
    struct rig *rig = *state;
    proxy_free(rig->proxy);
    while (rig->end_count)
        fd_close(&rig->ends[--rig->end_count]);
    fd_close(&rig->origin);
    ruleset_free(rig->ruleset);
    event_base_free(rig->base);
    buffer_free(&rig->records);
    free(rig);
    return 0;
}

void rig_turn(struct rig *rig)
{
    assert_true(event_base_loop(rig->base, EVLOOP_ONCE | EVLOOP_NONBLOCK) >= 0);
}

void rig_idle(struct rig *rig, unsigned ms)
{
    const struct timeval delay = {ms / 1000, (suseconds_t)(ms % 1000) * 1000};
    assert_int_equal(event_base_loopexit(rig->base, &delay), 0);
    assert_int_equal(event_base_dispatch(rig->base), 0);
}

static int keep(struct rig *rig, int fd)
{
    assert_true(fd >= 0 && fd_nonblocking(fd) && rig->end_count < COUNT_OF(rig->ends));
    return rig->ends[rig->end_count++] = fd;
}

int rig_connect(struct rig *rig, uint16_t port)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port)};
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    return keep(rig, fd);
}

int rig_accept(struct rig *rig)
{
    uint64_t deadline = clock_ms() + PATIENCE_MS;
    int fd;
    while ((fd = accept(rig->origin, NULL, NULL)) < 0 && clock_ms() < deadline)
        rig_idle(rig, 1);
    return keep(rig, fd);
}

void rig_send(int fd, const void *bytes, size_t size)
{
    assert_int_equal(send(fd, bytes, size, 0), size);
}

int rig_request(struct rig *rig, const char *host, const char *fields)
{
    char head[512];
    int fd = rig_connect(rig, rig->proxy_port);
    text_format(head, sizeof head, "CONNECT %s:%u HTTP/1.1\r\n%s\r\n", host, rig->origin_port,
                fields);
    rig_send(fd, head, strlen(head));
    return fd;
}

void rig_tunnel(struct rig *rig, int *near, int *far)
{
    *near = rig_request(rig, "127.0.0.1", "");
    assert_int_equal(rig_status(rig, *near), 200);
    *far = rig_accept(rig);
}

ssize_t rig_receive(struct rig *rig, int fd, void *bytes, size_t size)
{
    uint64_t deadline = clock_ms() + PATIENCE_MS;
    ssize_t got;
    while ((got = recv(fd, bytes, size, 0)) < 0 && errno == EAGAIN) {
        assert_true(clock_ms() < deadline);
        rig_idle(rig, 1);
    }
    return got;
}

void rig_expect(struct rig *rig, int fd, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = 0;
        assert_int_equal(rig_receive(rig, fd, &byte, 1), 1);
        assert_int_equal(byte, ((const uint8_t *)bytes)[i]);
    }
}

unsigned rig_status(struct rig *rig, int fd)
{
    char head[512] = "";
    for (size_t size = 0; !text_ends(head, "\r\n\r\n"); size++) {
        assert_true(size + 1 < sizeof head);
        assert_int_equal(rig_receive(rig, fd, head + size, 1), 1);
    }
    return (unsigned)strtoul(head + strlen("HTTP/1.1 "), NULL, 10);
}

void rig_expect_reset(struct rig *rig, int fd)
{
    char byte;
    assert_int_equal(rig_receive(rig, fd, &byte, 1), -1);
    assert_int_equal(errno, ECONNRESET);
}
