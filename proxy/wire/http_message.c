#include "proxy/wire/http_message.h"

#include <string.h>

enum {
    HTTP_PORT = 80,
    DESCRIBED_PATH_LIMIT = 512,
};

/* The part of `span` before the first of `marks`. */
static struct span span_until(struct span span, const char *marks)
{
    size_t size = 0;
    while (size < span.size && !strchr(marks, span.at[size]))
        size++;
    return (struct span){span.at, size};
}

static bool drop_prefix(struct span *span, const char *prefix)
{
    size_t size = strlen(prefix);
    if (span->size < size || !span_is((struct span){span->at, size}, prefix))
        return false;
    *span = (struct span){span->at + size, span->size - size};
    return true;
}

static bool parse_url(struct http_target *target, struct span url, struct error *error)
{
    if (drop_prefix(&url, "https://"))
        return fail(error, "an https URL must be fetched through CONNECT");
    if (!drop_prefix(&url, "http://") && !drop_prefix(&url, "ws://"))
        return fail(error, "this is a proxy: ask it for a whole http:// URL, or use CONNECT");
    struct span authority = span_until(url, "/?#");
    if (memchr(authority.at, '@', authority.size))
        return fail(error, "the URL holds a user name; send it in an Authorization field");
    target->path =
        span_until((struct span){url.at + authority.size, url.size - authority.size}, "#");
    return endpoint_parse(&target->endpoint, authority.at, authority.size, HTTP_PORT, error);
}

bool http_target_parse(struct http_target *target, const struct http_head *request,
                       struct error *error)
{
    target->tunnel = span_is(request->method, "CONNECT");
    target->path = span_of("");
    if (!target->tunnel)
        return parse_url(target, request->target, error);
    if (request->chunked || request->length)
        return fail(error, "CONNECT can't have a body");
    return endpoint_parse(&target->endpoint, request->target.at, request->target.size, 0, error);
}

static void add_span(struct buffer *out, struct span span)
{
    buffer_add(out, span.at, span.size);
}

static void add_authority(struct buffer *out, const struct endpoint *endpoint)
{
    char text[ENDPOINT_TEXT_SIZE];
    endpoint_format(endpoint, text);
    buffer_add(out, text, strlen(text) - (endpoint->port == HTTP_PORT ? strlen(":80") : 0));
}

static void add_path(struct buffer *out, struct span path)
{
    if (!path.size || *path.at != '/')
        buffer_add_char(out, '/');
    add_span(out, path);
}

void http_target_describe(const struct http_target *target, struct buffer *out)
{
    struct span path = span_until(target->path, "?");
    if (path.size > DESCRIBED_PATH_LIMIT)
        path.size = DESCRIBED_PATH_LIMIT;
    buffer_add_text(out, "http://");
    add_authority(out, &target->endpoint);
    add_path(out, path);
}

static bool is_hop_by_hop(struct span name)
{
    static const char *const names[] = {
        "Connection",       "Keep-Alive",         "Upgrade",
        "Proxy-Connection", "Proxy-Authenticate", "Proxy-Authorization",
        "Content-Length",   "Transfer-Encoding",  "Host",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (span_is(name, names[i]))
            return true;
    return false;
}

/* The names that Connection lists: fields that are meant for one hop alone. */
struct connection_options {
    struct span names[32];
    size_t count;
};

static void read_options(struct connection_options *options, const struct http_head *head)
{
    options->count = 0;
    for (size_t i = 0; i < head->field_count; i++) {
        struct span list = head->fields[i].value, item;
        if (!span_is(head->fields[i].name, "Connection"))
            continue;
        while (options->count < COUNT_OF(options->names) && http_list_next(&list, &item))
            options->names[options->count++] = item;
    }
}

static bool is_option(const struct connection_options *options, struct span name)
{
    for (size_t i = 0; i < options->count; i++)
        if (span_equal(options->names[i], name))
            return true;
    return false;
}

static void add_field(struct buffer *out, struct span name, struct span value)
{
    add_span(out, name);
    buffer_add_text(out, ": ");
    add_span(out, value);
    buffer_add_text(out, "\r\n");
}

/* An upgrade is negotiated between client and origin, so its hop-by-hop fields are kept. */
static void add_fields(struct buffer *out, const struct http_head *head, bool upgrade)
{
    struct connection_options options;
    read_options(&options, head);
    for (size_t i = 0; i < head->field_count; i++) {
        struct span name = head->fields[i].name;
        bool of_upgrade = upgrade && (span_is(name, "Connection") || span_is(name, "Upgrade"));
        if (of_upgrade || (!is_hop_by_hop(name) && (upgrade || !is_option(&options, name))))
            add_field(out, name, head->fields[i].value);
    }
    if (head->chunked)
        buffer_add_text(out, "Transfer-Encoding: chunked\r\n");
    if (head->has_length)
        buffer_printf(out, "Content-Length: %llu\r\n", (unsigned long long)head->length);
}

void http_write_request(struct buffer *out, const struct http_head *request,
                        const struct http_target *target, const struct http_parent *parent)
{
    add_span(out, request->method);
    buffer_add_text(out, parent ? " http://" : " ");
    if (parent)
        add_authority(out, &target->endpoint);
    add_path(out, target->path);
    buffer_add_text(out, request->minor ? " HTTP/1.1\r\nHost: " : " HTTP/1.0\r\nHost: ");
    add_authority(out, &target->endpoint);
    buffer_add_text(out, "\r\n");
    add_fields(out, request, request->upgrade);
    if (parent && parent->authorization)
        add_field(out, span_of("Proxy-Authorization"), span_of(parent->authorization));
    if (!request->upgrade && !request->persistent)
        buffer_add_text(out, "Connection: close\r\n");
    else if (!request->minor)
        buffer_add_text(out, "Connection: keep-alive\r\n");
    buffer_add_text(out, "\r\n");
}

void http_write_response(struct buffer *out, const struct http_head *response, bool persistent)
{
    buffer_printf(out, "HTTP/1.1 %u ", response->status);
    add_span(out, response->reason);
    buffer_add_text(out, "\r\n");
    add_fields(out, response, response->status == 101);
    if (response->status >= 200)
        buffer_add_text(out, persistent ? "Connection: keep-alive\r\n" : "Connection: close\r\n");
    buffer_add_text(out, "\r\n");
}

static const char *reason_phrase(unsigned status)
{
    static const struct {
        unsigned status;
        const char *phrase;
    } phrases[] = {
        {400, "Bad Request"},
        {403, "Forbidden"},
        {407, "Proxy Authentication Required"},
        {408, "Request Timeout"},
        {429, "Too Many Requests"},
        {431, "Request Header Fields Too Large"},
        {502, "Bad Gateway"},
        {503, "Service Unavailable"},
        {504, "Gateway Timeout"},
    };
    for (size_t i = 0; i < COUNT_OF(phrases); i++)
        if (phrases[i].status == status)
            return phrases[i].phrase;
    return "Error";
}

void http_write_refusal(struct buffer *out, unsigned status, const char *text, bool with_body)
{
    buffer_printf(out, "HTTP/1.1 %u %s\r\n", status, reason_phrase(status));
    if (status == 407)
        buffer_add_text(out, "Proxy-Authenticate: Basic realm=\"picket\"\r\n");
    buffer_printf(out,
                  "Content-Type: text/plain; charset=utf-8\r\nX-Content-Type-Options: nosniff\r\n"
                  "Cache-Control: no-store\r\nContent-Length: %zu\r\nConnection: close\r\n\r\n%s",
                  strlen(text), with_body ? text : "");
}
