#include "proxy/wire/http_message.h"

#include "base/text.h"
#include <string.h>

enum {
    HTTP_PORT = 80,
    HTTPS_PORT = 443,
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

static uint16_t default_port(bool secure)
{
    return secure ? HTTPS_PORT : HTTP_PORT;
}

static void add_span(struct buffer *out, struct span span)
{
    buffer_add(out, span.at, span.size);
}

void http_request_add_authority(struct buffer *out, const struct http_request *request)
{
    char text[ENDPOINT_TEXT_SIZE];
    endpoint_format(&request->target, text);
    if (request->target.port == default_port(request->secure))
        *strrchr(text, ':') = '\0';
    buffer_add_text(out, text);
}

void http_request_free(struct http_request *request)
{
    free(request->path);
    request->path = NULL;
    http_fields_free(&request->fields);
}

void http_response_free(struct http_response *response)
{
    free(response->phrase);
    http_fields_free(&response->fields);
    *response = (struct http_response){0};
}

static struct span path_without_query(const struct http_request *request)
{
    return (struct span){request->path, strcspn(request->path, "?")};
}

void http_request_describe(const struct http_request *request, struct buffer *out)
{
    struct span path = path_without_query(request);
    if (path.size > DESCRIBED_PATH_LIMIT)
        path.size = DESCRIBED_PATH_LIMIT;
    buffer_add_text(out, request->secure ? "https://" : "http://");
    http_request_add_authority(out, request);
    add_span(out, path);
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

/* An upgrade is negotiated between client and origin, so its hop-by-hop fields are kept. */
static void copy_fields(struct http_fields *fields, const struct http_head *head, bool upgrade)
{
    struct connection_options options;
    read_options(&options, head);
    for (size_t i = 0; i < head->field_count; i++) {
        struct span name = head->fields[i].name;
        bool of_upgrade = upgrade && (span_is(name, "Connection") || span_is(name, "Upgrade"));
        if (of_upgrade || (!is_hop_by_hop(name) && (upgrade || !is_option(&options, name))))
            http_fields_add(fields, name, head->fields[i].value);
    }
}

static struct http_framing framing_of(const struct http_head *head)
{
    return (struct http_framing){head->has_length, head->chunked, head->length};
}

static bool set_path(struct http_request *request, struct span rest, struct error *error)
{
    struct buffer path = {0};
    if (!rest.size || *rest.at != '/')
        buffer_add_char(&path, '/');
    add_span(&path, span_until(rest, "#"));
    request->path = buffer_take(&path);
    return request->path || fail_memory(error);
}

static bool parse_url(struct http_request *request, struct span url, struct error *error)
{
    request->secure = drop_prefix(&url, "https://") || drop_prefix(&url, "wss://");
    if (!request->secure && !drop_prefix(&url, "http://") && !drop_prefix(&url, "ws://"))
        return fail(error, "this is a proxy: ask it for a whole http:// URL, or use CONNECT");
    struct span authority = span_until(url, "/?#");
    if (memchr(authority.at, '@', authority.size))
        return fail(error, "the URL holds a user name; send it in an Authorization field");
    return endpoint_parse(&request->target, authority.at, authority.size,
                          default_port(request->secure), error) &&
           set_path(request, (struct span){url.at + authority.size, url.size - authority.size},
                    error);
}

/* A Host field that has no port stands for the tunnel's, since some clients never write one. */
static bool parse_inner_target(struct http_request *request, const struct http_head *head,
                               const struct http_origin *origin, struct error *error)
{
    size_t hosts = 0;
    for (size_t i = 0; i < head->field_count; i++)
        hosts += span_is(head->fields[i].name, "Host");
    if (hosts > 1 || (!hosts && head->minor))
        return fail(error, "it must have exactly one Host field");
    if (*head->target.at != '/')
        return (parse_url(request, head->target, error) && request->secure == origin->secure) ||
               fail(error, "its target must be a path");
    struct span host = http_field(head, "Host");
    request->secure = origin->secure;
    request->target = origin->endpoint;
    return (!hosts ||
            endpoint_parse(&request->target, host.at, host.size, origin->endpoint.port, error)) &&
           set_path(request, head->target, error);
}

bool http_request_from_head(struct http_request *request, const struct http_head *head,
                            const struct http_origin *origin, struct error *error)
{
    memcpy(request->method, head->method.at, head->method.size);
    if (span_is(head->method, "CONNECT")) {
        if (origin)
            return fail(error, "CONNECT can't be used inside a tunnel to this host");
        if (head->chunked || head->length)
            return fail(error, "CONNECT can't have a body");
        return endpoint_parse(&request->target, head->target.at, head->target.size, 0, error);
    }
    if (origin ? !parse_inner_target(request, head, origin, error)
               : !parse_url(request, head->target, error))
        return false;
    request->upgrade = head->upgrade;
    request->framing = framing_of(head);
    copy_fields(&request->fields, head, head->upgrade);
    return !request->fields.failed || fail_memory(error);
}

void http_response_from_head(struct http_response *response, const struct http_head *head)
{
    response->status = head->status;
    response->phrase = strndup(head->reason.size ? head->reason.at : "", head->reason.size);
    response->framing = framing_of(head);
    response->fields.failed = !response->phrase;
    copy_fields(&response->fields, head, head->status == 101);
}

static void add_field(struct buffer *out, const char *name, const char *value)
{
    buffer_add_text(out, name);
    buffer_add_text(out, ": ");
    buffer_add_text(out, value);
    buffer_add_text(out, "\r\n");
}

static void add_fields(struct buffer *out, const struct http_fields *fields,
                       const struct http_framing *framing)
{
    char digits[TEXT_DIGITS_MOST + 1];
    out->failed |= fields->failed;
    for (size_t i = 0; i < fields->count; i++)
        add_field(out, fields->items[i].name, fields->items[i].value);
    if (framing->streamed)
        add_field(out, "Transfer-Encoding", "chunked");
    if (framing->has_length) {
        text_put_number(digits, framing->length, 0);
        add_field(out, "Content-Length", digits);
    }
}

void http_write_request(struct buffer *out, const struct http_request *request,
                        const struct http_hop *hop)
{
    out->failed |= *request->path != '/' || !http_is_target(span_of(request->path));
    buffer_add_text(out, request->method);
    buffer_add_text(out, hop->to_parent ? " http://" : " ");
    if (hop->to_parent)
        http_request_add_authority(out, request);
    buffer_add_text(out, request->path);
    buffer_add_text(out, hop->minor ? " HTTP/1.1\r\nHost: " : " HTTP/1.0\r\nHost: ");
    http_request_add_authority(out, request);
    buffer_add_text(out, "\r\n");
    add_fields(out, &request->fields, &request->framing);
    if (hop->to_parent && hop->authorization)
        add_field(out, "Proxy-Authorization", hop->authorization);
    if (!request->upgrade && !hop->persistent)
        add_field(out, "Connection", "close");
    else if (!hop->minor)
        add_field(out, "Connection", "keep-alive");
    buffer_add_text(out, "\r\n");
}

void http_write_response(struct buffer *out, const struct http_response *response, bool persistent)
{
    buffer_add_text(out, "HTTP/1.1 ");
    text_add_number(out, response->status, 3);
    buffer_add_char(out, ' ');
    buffer_add_text(out, response->phrase ? response->phrase : "");
    buffer_add_text(out, "\r\n");
    add_fields(out, &response->fields, &response->framing);
    if (response->status >= 200)
        add_field(out, "Connection", persistent ? "keep-alive" : "close");
    buffer_add_text(out, "\r\n");
}

static const char *reason_phrase(unsigned status)
{
    static const struct {
        unsigned status;
        const char *phrase;
    } phrases[] = {
        {100, "Continue"},          {200, "OK"},
        {400, "Bad Request"},       {403, "Forbidden"},
        {404, "Not Found"},         {407, "Proxy Authentication Required"},
        {408, "Request Timeout"},   {413, "Content Too Large"},
        {429, "Too Many Requests"}, {431, "Request Header Fields Too Large"},
        {502, "Bad Gateway"},       {503, "Service Unavailable"},
        {504, "Gateway Timeout"},
    };
    for (size_t i = 0; i < COUNT_OF(phrases); i++)
        if (phrases[i].status == status)
            return phrases[i].phrase;
    return "Error";
}

void http_response_set_status(struct http_response *response, unsigned status, const char *phrase)
{
    char *copy = strdup(phrase ? phrase : reason_phrase(status));
    for (char *at = copy; at && *at; at++)
        if (*at < ' ' || *at > '~')
            *at = '?';
    free(response->phrase);
    response->phrase = copy;
    response->status = status;
    response->fields.failed |= !copy;
}

void http_response_for_text(struct http_response *response, unsigned status, const char *phrase,
                            size_t size)
{
    static const char *const fields[][2] = {
        {"Content-Type", "text/plain; charset=utf-8"},
        {"X-Content-Type-Options", "nosniff"},
        {"Cache-Control", "no-store"},
    };
    http_response_set_status(response, status, phrase);
    if (status == 407)
        http_fields_set(&response->fields, "Proxy-Authenticate", "Basic realm=\"picket\"");
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        http_fields_set(&response->fields, fields[i][0], fields[i][1]);
    response->framing = (struct http_framing){.has_length = true, .length = size};
}
