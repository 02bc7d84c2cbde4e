#include "proxy/wire/http2_block.h"

#include "base/text.h"

#define GRPC_MESSAGE_LIMIT 1024

void http2_block_free(struct http2_block *block)
{
    http_fields_free(&block->pseudo);
    http_fields_free(&block->fields);
    *block = (struct http2_block){0};
}

/* One place among a head's fields is kept for Host. */
void http2_block_add(struct http2_block *block, struct span name, struct span value)
{
    block->size += name.size + value.size + strlen(": \r\n");
    block->too_large |=
        block->size > HTTP_HEAD_LIMIT || block->fields.count == HTTP_FIELD_LIMIT - 1;
    if (block->too_large)
        return;
    if (name.size && *name.at == ':')
        http_fields_add(&block->pseudo, (struct span){name.at + 1, name.size - 1}, value);
    else
        http_fields_add(&block->fields, name, value);
}

bool http2_block_is_whole(const struct http2_block *block)
{
    return !block->too_large && !block->pseudo.failed && !block->fields.failed;
}

static struct span pseudo_field(const struct http2_block *block, const char *name)
{
    const char *value = http_fields_get(&block->pseudo, name);
    return span_of(value ? value : "");
}

/* Both versions of HTTP become a message by way of a head, so that one function decides which
 * fields go on. */
static bool fill_head(struct http_head *head, const struct http2_block *block)
{
    const char *length = http_fields_get(&block->fields, "content-length");
    *head = (struct http_head){.minor = 1, .has_length = length != NULL};
    for (; head->field_count < block->fields.count; head->field_count++) {
        const struct http_owned_field *field = &block->fields.items[head->field_count];
        head->fields[head->field_count] =
            (struct http_field){span_of(field->name), span_of(field->value)};
    }
    return http2_block_is_whole(block) &&
           (!length || text_number(length, strlen(length), INT64_MAX, &head->length));
}

bool http2_block_to_request(const struct http2_block *block, bool ends,
                            const struct http_origin *origin, struct http_request *request,
                            struct error *error)
{
    struct http_head head;
    if (!fill_head(&head, block))
        return fail(error, block->too_large ? "its headers are too large" : "a field is malformed");
    head.chunked = !ends && !head.has_length;
    head.method = pseudo_field(block, "method");
    head.target = pseudo_field(block, "path");
    if (!http_is_token(head.method) || head.method.size >= HTTP_METHOD_SIZE)
        return fail(error, "its method is malformed");
    if (*head.target.at != '/' || !http_is_target(head.target))
        return fail(error, "its target must be a path");
    struct span authority = pseudo_field(block, "authority"), host = http_field(&head, "Host");
    if (host.at && authority.size && !span_equal(host, authority))
        return fail(error, "its Host and its authority differ");
    if (!host.at)
        head.fields[head.field_count++] = (struct http_field){span_of("Host"), authority};
    return http_request_from_head(request, &head, origin, error);
}

bool http2_block_to_response(const struct http2_block *block, struct http_response *response)
{
    struct http_head head;
    struct span digits = pseudo_field(block, "status");
    uint64_t status;
    if (!fill_head(&head, block) || !text_number(digits.at, digits.size, 999, &status))
        return false;
    head.status = (unsigned)status;
    http_response_from_head(response, &head);
    return true;
}

static void add_text(struct http_fields *fields, const char *name, const char *value)
{
    http_fields_add(fields, span_of(name), span_of(value));
}

static void add_number(struct http_fields *fields, const char *name, uint64_t value)
{
    char digits[TEXT_DIGITS_MOST + 1];
    text_put_number(digits, value, 0);
    add_text(fields, name, digits);
}

static void add_message_fields(struct http2_block *block, const struct http_fields *fields,
                               const struct http_framing *framing)
{
    block->fields.failed |= fields->failed;
    for (size_t i = 0; i < fields->count; i++)
        add_text(&block->fields, fields->items[i].name, fields->items[i].value);
    if (framing->has_length)
        add_number(&block->fields, "content-length", framing->length);
}

void http2_block_from_request(struct http2_block *block, const struct http_request *request)
{
    AUTO_BUFFER struct buffer authority = {0};
    http_request_add_authority(&authority, request);
    add_text(&block->pseudo, "method", request->method);
    add_text(&block->pseudo, "scheme", request->secure ? "https" : "http");
    add_text(&block->pseudo, "authority", buffer_text(&authority));
    add_text(&block->pseudo, "path", request->path);
    block->pseudo.failed |=
        authority.failed || *request->path != '/' || !http_is_target(span_of(request->path));
    add_message_fields(block, &request->fields, &request->framing);
}

void http2_block_from_response(struct http2_block *block, const struct http_response *response)
{
    add_number(&block->pseudo, "status", response->status);
    add_message_fields(block, &response->fields, &response->framing);
}

bool http2_is_grpc(const struct http_request *request)
{
    const char *type = http_fields_get(&request->fields, "content-type");
    return type && (text_equal(type, "application/grpc") || text_starts(type, "application/grpc+"));
}

void http2_block_for_grpc_refusal(struct http2_block *block, unsigned status, struct span text)
{
    enum {
        PERMISSION_DENIED = 7,
        INTERNAL = 13,
        UNAVAILABLE = 14
    };
    AUTO_BUFFER struct buffer message = {0};
    for (size_t i = 0; i < text.size && message.size < GRPC_MESSAGE_LIMIT; i++) {
        uint8_t byte = (uint8_t)text.at[i];
        if (byte <= ' ' || byte > '~' || byte == '%')
            buffer_printf(&message, "%%%02X", byte);
        else
            buffer_add_u8(&message, byte);
    }
    add_number(&block->pseudo, "status", 200);
    add_text(&block->fields, "content-type", "application/grpc");
    add_number(&block->fields, "grpc-status",
               status == 403   ? PERMISSION_DENIED
               : status >= 502 ? UNAVAILABLE
                               : INTERNAL);
    add_text(&block->fields, "grpc-message", buffer_text(&message));
}
