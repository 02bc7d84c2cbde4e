#include "proxy/dial/parent_handshake.h"

#include "base/text.h"
#include "proxy/wire/socks.h"
#include <string.h>

static void finish(struct parent_handshake *parent_handshake, enum dial_status status,
                   const char *detail)
{
    parent_handshake->expect = NULL;
    parent_handshake->status = status;
    text_copy(parent_handshake->detail, sizeof parent_handshake->detail, detail);
}

static void refuse_credentials(struct parent_handshake *parent_handshake)
{
    finish(parent_handshake, DIAL_FAILED,
           parent_handshake->parent->authorization
               ? "refused the user and password"
               : "wants a user and password; add them to its URL");
}

static void expect(struct parent_handshake *parent_handshake,
                   void (*next)(struct parent_handshake *parent_handshake))
{
    buffer_truncate(&parent_handshake->in, 0);
    parent_handshake->expect = next;
}

static bool head_is_whole(const struct buffer *in)
{
    return in->size >= 3 && (memcmp(in->data + in->size - 2, "\n\n", 2) == 0 ||
                             memcmp(in->data + in->size - 3, "\n\r\n", 3) == 0);
}

static void take_http_status(struct parent_handshake *parent_handshake, uint64_t code)
{
    char detail[40];
    text_format(detail, sizeof detail, "answered with status %u", (unsigned)code);
    if (code / 100 == 1)
        expect(parent_handshake, parent_handshake->expect);
    else if (code / 100 == 2)
        finish(parent_handshake, DIAL_CONNECTED, "");
    else if (code == 401 || code == 407)
        refuse_credentials(parent_handshake);
    else if (code == 403 || code == 451)
        finish(parent_handshake, DIAL_DENIED, detail);
    else
        finish(parent_handshake, code == 504 ? DIAL_TIMED_OUT : DIAL_UNREACHABLE, detail);
}

static void expect_http_reply(struct parent_handshake *parent_handshake)
{
    static const char start[] = "HTTP/1.";
    const struct buffer *in = &parent_handshake->in;
    uint64_t code;
    bool plausible = in->size >= sizeof start || memcmp(in->data, start, in->size) == 0;
    if (plausible && !head_is_whole(in))
        return;
    if (plausible && in->size > 12 && in->data[8] == ' ' &&
        text_number(in->data + 9, 3, 999, &code) && (uint8_t)in->data[12] <= ' ')
        take_http_status(parent_handshake, code);
    else
        finish(parent_handshake, DIAL_FAILED, "does not speak HTTP; check the scheme of its URL");
}

static void send_http_request(struct parent_handshake *parent_handshake)
{
    char target[ENDPOINT_TEXT_SIZE];
    endpoint_format(parent_handshake->target, target);
    buffer_printf(&parent_handshake->out, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n", target, target);
    if (parent_handshake->parent->authorization)
        buffer_printf(&parent_handshake->out, "Proxy-Authorization: %s\r\n",
                      parent_handshake->parent->authorization);
    buffer_add_text(&parent_handshake->out, "\r\n");
    expect(parent_handshake, expect_http_reply);
}

static void refuse_protocol(struct parent_handshake *parent_handshake)
{
    finish(parent_handshake, DIAL_FAILED, "does not speak SOCKS5; check the scheme of its URL");
}

static void take_socks_refusal(struct parent_handshake *parent_handshake, uint8_t code)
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
    finish(parent_handshake, code < COUNT_OF(statuses) ? statuses[code] : DIAL_FAILED, detail);
}

static void expect_socks_reply(struct parent_handshake *parent_handshake)
{
    struct cursor in = cursor_over(parent_handshake->in.data, parent_handshake->in.size);
    uint8_t version = cursor_u8(&in);
    uint8_t code = cursor_u8(&in);
    cursor_u8(&in);
    uint8_t type = cursor_u8(&in);
    if (code != 0 && version == SOCKS_VERSION) {
        take_socks_refusal(parent_handshake, code);
    } else if (version != SOCKS_VERSION ||
               (!in.failed && type != SOCKS_IPV4 && type != SOCKS_IPV6 && type != SOCKS_NAME)) {
        refuse_protocol(parent_handshake);
    } else {
        size_t size = type == SOCKS_IPV4 ? 4 : type == SOCKS_IPV6 ? 16 : cursor_u8(&in);
        cursor_bytes(&in, size + 2);
        if (!in.failed)
            finish(parent_handshake, DIAL_CONNECTED, "");
    }
}

static void add_counted(struct buffer *out, const char *text)
{
    buffer_add_u8(out, (uint8_t)strlen(text));
    buffer_add_text(out, text);
}

static void send_socks_request(struct parent_handshake *parent_handshake)
{
    const struct host *host = &parent_handshake->target->host;
    bool four = host->address.family == AF_INET;
    uint8_t type = !host->is_address ? SOCKS_NAME : four ? SOCKS_IPV4 : SOCKS_IPV6;
    buffer_add(&parent_handshake->out, (const uint8_t[]){SOCKS_VERSION, SOCKS_CONNECT, 0, type}, 4);
    if (host->is_address)
        buffer_add(&parent_handshake->out, host->address.bytes, four ? 4 : 16);
    else
        add_counted(&parent_handshake->out, host->text);
    buffer_add_u16(&parent_handshake->out, parent_handshake->target->port);
    expect(parent_handshake, expect_socks_reply);
}

static void expect_socks_login(struct parent_handshake *parent_handshake)
{
    if (parent_handshake->in.size < 2)
        return;
    if (parent_handshake->in.data[1] == 0)
        send_socks_request(parent_handshake);
    else
        refuse_credentials(parent_handshake);
}

static void send_socks_login(struct parent_handshake *parent_handshake)
{
    buffer_add_u8(&parent_handshake->out, SOCKS_LOGIN_VERSION);
    add_counted(&parent_handshake->out, parent_handshake->parent->url.user);
    add_counted(&parent_handshake->out, parent_handshake->parent->url.password);
    expect(parent_handshake, expect_socks_login);
}

static void expect_socks_method(struct parent_handshake *parent_handshake)
{
    if (parent_handshake->in.data[0] != SOCKS_VERSION)
        refuse_protocol(parent_handshake);
    else if (parent_handshake->in.size < 2)
        return;
    else if (parent_handshake->in.data[1] == SOCKS_ANONYMOUS)
        send_socks_request(parent_handshake);
    else if (parent_handshake->in.data[1] == SOCKS_PASSWORD &&
             parent_handshake->parent->authorization)
        send_socks_login(parent_handshake);
    else
        refuse_credentials(parent_handshake);
}

static void send_socks_greeting(struct parent_handshake *parent_handshake)
{
    uint8_t methods = parent_handshake->parent->authorization ? 2 : 1;
    buffer_add(&parent_handshake->out,
               (const uint8_t[]){SOCKS_VERSION, methods, SOCKS_ANONYMOUS, SOCKS_PASSWORD},
               2 + (size_t)methods);
    expect(parent_handshake, expect_socks_method);
}

void parent_handshake_start(struct parent_handshake *parent_handshake, const struct parent *parent,
                            const struct endpoint *target)
{
    *parent_handshake = (struct parent_handshake){.parent = parent, .target = target};
    if (parent->url.scheme == PROXY_SOCKS5)
        send_socks_greeting(parent_handshake);
    else
        send_http_request(parent_handshake);
    if (parent_handshake->out.failed)
        finish(parent_handshake, DIAL_FAILED, "was not asked: out of memory");
}

size_t parent_handshake_feed(struct parent_handshake *parent_handshake, const uint8_t *bytes,
                             size_t size)
{
    size_t used = 0;
    while (used < size && parent_handshake->expect) {
        buffer_add_u8(&parent_handshake->in, bytes[used++]);
        if (++parent_handshake->received > PARENT_REPLY_MOST)
            finish(parent_handshake, DIAL_FAILED, "sent a reply of over 32 KiB");
        else if (!parent_handshake->in.failed)
            parent_handshake->expect(parent_handshake);
        if (parent_handshake->in.failed || parent_handshake->out.failed)
            finish(parent_handshake, DIAL_FAILED, "was given up on: out of memory");
    }
    return used;
}

void parent_handshake_free(struct parent_handshake *parent_handshake)
{
    buffer_free(&parent_handshake->out);
    buffer_free(&parent_handshake->in);
}
