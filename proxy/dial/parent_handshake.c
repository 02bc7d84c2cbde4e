#include "proxy/dial/parent_handshake.h"

#include "base/text.h"
#include "proxy/wire/socks.h"
#include <string.h>

static void finish_handshake(struct parent_handshake *handshake, enum dial_status status,
                             const char *detail)
{
    handshake->expect = NULL;
    handshake->status = status;
    text_copy(handshake->detail, sizeof handshake->detail, detail);
}

static void fail_credentials(struct parent_handshake *handshake)
{
    finish_handshake(handshake, DIAL_FAILED,
                     handshake->parent->authorization
                         ? "refused the user and password"
                         : "wants a user and password; add them to its URL");
}

static void expect_next(struct parent_handshake *handshake,
                        void (*next)(struct parent_handshake *handshake))
{
    buffer_truncate(&handshake->in, 0);
    handshake->expect = next;
}

static bool head_is_whole(const struct buffer *in)
{
    return in->size >= 3 && (memcmp(in->data + in->size - 2, "\n\n", 2) == 0 ||
                             memcmp(in->data + in->size - 3, "\n\r\n", 3) == 0);
}

static void take_http_status(struct parent_handshake *handshake, uint64_t code)
{
    char detail[40];
    text_format(detail, sizeof detail, "answered with status %u", (unsigned)code);
    if (code / 100 == 1)
        expect_next(handshake, handshake->expect);
    else if (code / 100 == 2)
        finish_handshake(handshake, DIAL_CONNECTED, "");
    else if (code == 401 || code == 407)
        fail_credentials(handshake);
    else if (code == 403 || code == 451)
        finish_handshake(handshake, DIAL_DENIED, detail);
    else
        finish_handshake(handshake, code == 504 ? DIAL_TIMED_OUT : DIAL_UNREACHABLE, detail);
}

static void expect_http_reply(struct parent_handshake *handshake)
{
    static const char start[] = "HTTP/1.";
    const struct buffer *in = &handshake->in;
    uint64_t code;
    bool plausible = in->size >= sizeof start || memcmp(in->data, start, in->size) == 0;
    if (plausible && !head_is_whole(in))
        return;
    if (plausible && in->size > 12 && in->data[8] == ' ' &&
        text_number(in->data + 9, 3, 999, &code) && (uint8_t)in->data[12] <= ' ')
        take_http_status(handshake, code);
    else
        finish_handshake(handshake, DIAL_FAILED,
                         "does not speak HTTP; check the scheme of its URL");
}

static void send_http_request(struct parent_handshake *handshake)
{
    char target[ENDPOINT_TEXT_SIZE];
    endpoint_format(handshake->target, target);
    buffer_printf(&handshake->out, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n", target, target);
    if (handshake->parent->authorization)
        buffer_printf(&handshake->out, "Proxy-Authorization: %s\r\n",
                      handshake->parent->authorization);
    buffer_add_text(&handshake->out, "\r\n");
    expect_next(handshake, expect_http_reply);
}

static void fail_not_socks(struct parent_handshake *handshake)
{
    finish_handshake(handshake, DIAL_FAILED, "does not speak SOCKS5; check the scheme of its URL");
}

static void take_socks_refusal(struct parent_handshake *handshake, uint8_t code)
{
    static const enum dial_status statuses[] = {
        [SOCKS_FAILED] = DIAL_FAILED,
        [SOCKS_NOT_ALLOWED] = DIAL_DENIED,
        [SOCKS_NETWORK_UNREACHABLE] = DIAL_UNREACHABLE,
        [SOCKS_HOST_UNREACHABLE] = DIAL_UNREACHABLE,
        [SOCKS_REFUSED] = DIAL_REFUSED,
        [SOCKS_TIMED_OUT] = DIAL_TIMED_OUT,
    };
    char detail[40];
    text_format(detail, sizeof detail, "answered with SOCKS5 code %u", code);
    finish_handshake(handshake, code < COUNT_OF(statuses) ? statuses[code] : DIAL_FAILED, detail);
}

static void expect_socks_reply(struct parent_handshake *handshake)
{
    struct cursor in = cursor_over(handshake->in.data, handshake->in.size);
    uint8_t version = cursor_u8(&in);
    uint8_t code = cursor_u8(&in);
    cursor_u8(&in);
    uint8_t type = cursor_u8(&in);
    if (code != 0 && version == SOCKS_VERSION) {
        take_socks_refusal(handshake, code);
    } else if (version != SOCKS_VERSION ||
               (!in.failed && type != SOCKS_IPV4 && type != SOCKS_IPV6 && type != SOCKS_NAME)) {
        fail_not_socks(handshake);
    } else {
        size_t size = type == SOCKS_IPV4 ? 4 : type == SOCKS_IPV6 ? 16 : cursor_u8(&in);
        cursor_bytes(&in, size + 2);
        if (!in.failed)
            finish_handshake(handshake, DIAL_CONNECTED, "");
    }
}

static void add_counted(struct buffer *out, const char *text)
{
    buffer_add_u8(out, (uint8_t)strlen(text));
    buffer_add_text(out, text);
}

static void send_socks_request(struct parent_handshake *handshake)
{
    const struct host *host = &handshake->target->host;
    bool four = host->address.family == AF_INET;
    uint8_t type = !host->is_address ? SOCKS_NAME : four ? SOCKS_IPV4 : SOCKS_IPV6;
    buffer_add(&handshake->out, (const uint8_t[]){SOCKS_VERSION, SOCKS_CONNECT, 0, type}, 4);
    if (host->is_address)
        buffer_add(&handshake->out, host->address.bytes, four ? 4 : 16);
    else
        add_counted(&handshake->out, host->text);
    buffer_add_u16(&handshake->out, handshake->target->port);
    expect_next(handshake, expect_socks_reply);
}

static void expect_socks_login(struct parent_handshake *handshake)
{
    if (handshake->in.size < 2)
        return;
    if (handshake->in.data[1] == 0)
        send_socks_request(handshake);
    else
        fail_credentials(handshake);
}

static void send_socks_login(struct parent_handshake *handshake)
{
    buffer_add_u8(&handshake->out, SOCKS_LOGIN_VERSION);
    add_counted(&handshake->out, handshake->parent->url.user);
    add_counted(&handshake->out, handshake->parent->url.password);
    expect_next(handshake, expect_socks_login);
}

static void expect_socks_method(struct parent_handshake *handshake)
{
    if (handshake->in.data[0] != SOCKS_VERSION)
        fail_not_socks(handshake);
    else if (handshake->in.size < 2)
        return;
    else if (handshake->in.data[1] == SOCKS_ANONYMOUS)
        send_socks_request(handshake);
    else if (handshake->in.data[1] == SOCKS_PASSWORD && handshake->parent->authorization)
        send_socks_login(handshake);
    else
        fail_credentials(handshake);
}

static void send_socks_greeting(struct parent_handshake *handshake)
{
    uint8_t methods = handshake->parent->authorization ? 2 : 1;
    buffer_add(&handshake->out,
               (const uint8_t[]){SOCKS_VERSION, methods, SOCKS_ANONYMOUS, SOCKS_PASSWORD},
               2 + (size_t)methods);
    expect_next(handshake, expect_socks_method);
}

void parent_handshake_start(struct parent_handshake *handshake, const struct parent *parent,
                            const struct endpoint *target)
{
    *handshake = (struct parent_handshake){.parent = parent, .target = target};
    if (parent->url.scheme == PROXY_SOCKS5)
        send_socks_greeting(handshake);
    else
        send_http_request(handshake);
    if (handshake->out.failed)
        finish_handshake(handshake, DIAL_FAILED, "was not asked: out of memory");
}

size_t parent_handshake_feed(struct parent_handshake *handshake, const uint8_t *bytes, size_t size)
{
    size_t used = 0;
    while (used < size && handshake->expect) {
        buffer_add_u8(&handshake->in, bytes[used++]);
        if (++handshake->received > PARENT_REPLY_MOST)
            finish_handshake(handshake, DIAL_FAILED, "sent a reply of over 32 KiB");
        else if (!handshake->in.failed)
            handshake->expect(handshake);
        if (handshake->in.failed || handshake->out.failed)
            finish_handshake(handshake, DIAL_FAILED, "was given up on: out of memory");
    }
    return used;
}

void parent_handshake_free(struct parent_handshake *handshake)
{
    buffer_free(&handshake->out);
    buffer_free(&handshake->in);
}
