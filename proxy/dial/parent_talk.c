#include "proxy/dial/parent_talk.h"

#include "base/text.h"
#include <string.h>

enum {
    SOCKS_VERSION = 5,
    SOCKS_OPEN = 0,
    SOCKS_PASSWORD = 2,
    SOCKS_PASSWORD_VERSION = 1,
    SOCKS_CONNECT = 1,
    SOCKS_IPV4 = 1,
    SOCKS_NAME = 3,
    SOCKS_IPV6 = 4,
};

static void finish(struct parent_talk *talk, enum dial_status status, const char *detail)
{
    talk->expect = NULL;
    talk->status = status;
    text_copy(talk->detail, sizeof talk->detail, detail);
}

static void refuse_credentials(struct parent_talk *talk)
{
    finish(talk, DIAL_FAILED,
           talk->parent->authorization ? "refused the user and password"
                                       : "wants a user and password; add them to its URL");
}

static void expect(struct parent_talk *talk, void (*next)(struct parent_talk *talk))
{
    buffer_truncate(&talk->in, 0);
    talk->expect = next;
}

static bool head_is_whole(const struct buffer *in)
{
    return in->size >= 3 && (memcmp(in->data + in->size - 2, "\n\n", 2) == 0 ||
                             memcmp(in->data + in->size - 3, "\n\r\n", 3) == 0);
}

static void take_http_status(struct parent_talk *talk, uint64_t code)
{
    char detail[40];
    text_format(detail, sizeof detail, "answered with status %u", (unsigned)code);
    if (code / 100 == 1)
        expect(talk, talk->expect);
    else if (code / 100 == 2)
        finish(talk, DIAL_CONNECTED, "");
    else if (code == 401 || code == 407)
        refuse_credentials(talk);
    else if (code == 403 || code == 451)
        finish(talk, DIAL_DENIED, detail);
    else
        finish(talk, code == 504 ? DIAL_TIMED_OUT : DIAL_UNREACHABLE, detail);
}

static void expect_http_reply(struct parent_talk *talk)
{
    static const char start[] = "HTTP/1.";
    const struct buffer *in = &talk->in;
    uint64_t code;
    bool plausible = in->size >= sizeof start || memcmp(in->data, start, in->size) == 0;
    if (plausible && !head_is_whole(in))
        return;
    if (plausible && in->size > 12 && in->data[8] == ' ' &&
        text_number(in->data + 9, 3, 999, &code) && (uint8_t)in->data[12] <= ' ')
        take_http_status(talk, code);
    else
        finish(talk, DIAL_FAILED, "does not speak HTTP; check the scheme of its URL");
}

static void send_http_request(struct parent_talk *talk)
{
    char target[ENDPOINT_TEXT_SIZE];
    endpoint_format(talk->target, target);
    buffer_printf(&talk->out, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n", target, target);
    if (talk->parent->authorization)
        buffer_printf(&talk->out, "Proxy-Authorization: %s\r\n", talk->parent->authorization);
    buffer_add_text(&talk->out, "\r\n");
    expect(talk, expect_http_reply);
}

static void refuse_protocol(struct parent_talk *talk)
{
    finish(talk, DIAL_FAILED, "does not speak SOCKS5; check the scheme of its URL");
}

static void take_socks_refusal(struct parent_talk *talk, uint8_t code)
{
    static const enum dial_status statuses[] = {
        [1] = DIAL_FAILED,      [2] = DIAL_DENIED,  [3] = DIAL_UNREACHABLE,
        [4] = DIAL_UNREACHABLE, [5] = DIAL_REFUSED, [6] = DIAL_TIMED_OUT,
    };
    char detail[40];
    text_format(detail, sizeof detail, "answered with SOCKS5 code %u", code);
    finish(talk, code < COUNT_OF(statuses) ? statuses[code] : DIAL_FAILED, detail);
}

static void expect_socks_reply(struct parent_talk *talk)
{
    struct cursor in = cursor_over(talk->in.data, talk->in.size);
    uint8_t version = cursor_u8(&in);
    uint8_t code = cursor_u8(&in);
    cursor_u8(&in);
    uint8_t type = cursor_u8(&in);
    if (code != 0 && version == SOCKS_VERSION) {
        take_socks_refusal(talk, code);
    } else if (version != SOCKS_VERSION ||
               (!in.failed && type != SOCKS_IPV4 && type != SOCKS_IPV6 && type != SOCKS_NAME)) {
        refuse_protocol(talk);
    } else {
        size_t size = type == SOCKS_IPV4 ? 4 : type == SOCKS_IPV6 ? 16 : cursor_u8(&in);
        cursor_bytes(&in, size + 2);
        if (!in.failed)
            finish(talk, DIAL_CONNECTED, "");
    }
}

static void add_counted(struct buffer *out, const char *text)
{
    buffer_add_u8(out, (uint8_t)strlen(text));
    buffer_add_text(out, text);
}

static void send_socks_request(struct parent_talk *talk)
{
    const struct host *host = &talk->target->host;
    bool four = host->address.family == AF_INET;
    uint8_t type = !host->is_address ? SOCKS_NAME : four ? SOCKS_IPV4 : SOCKS_IPV6;
    buffer_add(&talk->out, (const uint8_t[]){SOCKS_VERSION, SOCKS_CONNECT, 0, type}, 4);
    if (host->is_address)
        buffer_add(&talk->out, host->address.bytes, four ? 4 : 16);
    else
        add_counted(&talk->out, host->text);
    buffer_add_u16(&talk->out, talk->target->port);
    expect(talk, expect_socks_reply);
}

static void expect_socks_login(struct parent_talk *talk)
{
    if (talk->in.size < 2)
        return;
    if (talk->in.data[1] == 0)
        send_socks_request(talk);
    else
        refuse_credentials(talk);
}

static void send_socks_login(struct parent_talk *talk)
{
    buffer_add_u8(&talk->out, SOCKS_PASSWORD_VERSION);
    add_counted(&talk->out, talk->parent->url.user);
    add_counted(&talk->out, talk->parent->url.password);
    expect(talk, expect_socks_login);
}

static void expect_socks_method(struct parent_talk *talk)
{
    if (talk->in.data[0] != SOCKS_VERSION)
        refuse_protocol(talk);
    else if (talk->in.size < 2)
        return;
    else if (talk->in.data[1] == SOCKS_OPEN)
        send_socks_request(talk);
    else if (talk->in.data[1] == SOCKS_PASSWORD && talk->parent->authorization)
        send_socks_login(talk);
    else
        refuse_credentials(talk);
}

static void send_socks_greeting(struct parent_talk *talk)
{
    uint8_t methods = talk->parent->authorization ? 2 : 1;
    buffer_add(&talk->out, (const uint8_t[]){SOCKS_VERSION, methods, SOCKS_OPEN, SOCKS_PASSWORD},
               2 + (size_t)methods);
    expect(talk, expect_socks_method);
}

void parent_talk_start(struct parent_talk *talk, const struct parent *parent,
                       const struct endpoint *target)
{
    *talk = (struct parent_talk){.parent = parent, .target = target};
    if (parent->url.scheme == PROXY_SOCKS5)
        send_socks_greeting(talk);
    else
        send_http_request(talk);
    if (talk->out.failed)
        finish(talk, DIAL_FAILED, "was not asked: out of memory");
}

size_t parent_talk_feed(struct parent_talk *talk, const uint8_t *bytes, size_t size)
{
    size_t used = 0;
    while (used < size && talk->expect) {
        buffer_add_u8(&talk->in, bytes[used++]);
        if (++talk->received > PARENT_REPLY_MOST)
            finish(talk, DIAL_FAILED, "sent a reply of over 32 KiB");
        else if (!talk->in.failed)
            talk->expect(talk);
        if (talk->in.failed || talk->out.failed)
            finish(talk, DIAL_FAILED, "was given up on: out of memory");
    }
    return used;
}

void parent_talk_free(struct parent_talk *talk)
{
    buffer_free(&talk->out);
    buffer_free(&talk->in);
}
