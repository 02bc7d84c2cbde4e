#include "proxy/filter/secrets.h"

#include "proxy/filter/request_credentials.h"
#include "proxy/wire/masked_body.h"
#include <strings.h>

struct secrets_state {
    const struct secret *secret; /* the first that is bound to the host; NULL if none is */
    struct masker masker;
    struct masked_body body;
};

static bool starts_with(const char *text, const char *prefix)
{
    return text && strncasecmp(text, prefix, strlen(prefix)) == 0;
}

/* Whether any field of that name holds more than "identity". */
static bool names_coding(const struct http_fields *fields, const char *name)
{
    for (size_t i = 0; i < fields->count; i++) {
        const struct http_owned_field *field = &fields->items[i];
        if (strcasecmp(field->name, name) == 0 && *field->value &&
            strcasecmp(field->value, "identity") != 0)
            return true;
    }
    return false;
}

/* Some APIs page through lists with ranges of other units, which cut no value in two. */
static bool is_byte_range(const struct http_owned_field *field)
{
    return strcasecmp(field->name, "Range") == 0 && strcasestr(field->value, "bytes");
}

static void ask_for_searchable_response(struct http_fields *fields)
{
    for (size_t i = fields->count; i-- > 0;) {
        const struct http_owned_field *field = &fields->items[i];
        if (is_byte_range(field) || strcasecmp(field->name, "Sec-WebSocket-Extensions") == 0)
            http_fields_remove_at(fields, i);
        else if (strcasestr(field->name, "-Accept-Encoding")) /* gRPC's and Connect's */
            http_fields_replace_at(fields, i, span_of("identity"));
        else if (strcasecmp(field->name, "TE") == 0)
            http_fields_replace_at(fields, i, span_of("trailers"));
    }
    http_fields_set(fields, "Accept-Encoding", "identity");
}

static enum filter_step substitute_secrets(struct filter *filter, struct exchange *exchange)
{
    struct secrets_state *state = filter->state;
    const struct secret_set *secrets = exchange->rules.secrets;
    struct verdict denial;
    if (!secrets || !secrets->count)
        return FILTER_PASS;
    if (!request_credentials_apply(&exchange->request, secrets, &denial))
        return exchange_deny(exchange, &denial, NULL, NULL);
    for (size_t i = 0; i < secrets->count; i++) {
        const struct secret *secret = &secrets->items[i];
        if (!secret_binding(secret, &exchange->request.target))
            continue;
        if (!state->secret)
            state->secret = secret;
        masker_add(&state->masker, secret->value, secret->placeholder);
        if (secret->previous)
            masker_add(&state->masker, secret->previous, secret->placeholder);
    }
    if (state->masker.failed)
        return exchange_refuse(exchange, 503, NULL, "picket ran out of memory\n");
    if (state->secret)
        ask_for_searchable_response(&exchange->request.fields);
    return FILTER_PASS;
}

/* A cookie may be a session that is as good as the secret, and none would be sent back anyway. */
static bool is_withheld_field(const char *name)
{
    return strcasecmp(name, "Set-Cookie") == 0 || strcasecmp(name, "Accept-Ranges") == 0;
}

static void mask_fields(struct filter *filter, struct exchange *exchange,
                        struct http_fields *fields)
{
    (void)exchange;
    const struct secrets_state *state = filter->state;
    AUTO_BUFFER struct buffer value = {0};
    for (size_t i = fields->count; state->secret && i-- > 0 && !fields->failed;) {
        const struct http_owned_field *field = &fields->items[i];
        buffer_truncate(&value, 0);
        buffer_add_text(&value, field->value);
        if (value.failed)
            fields->failed = true;
        else if (is_withheld_field(field->name) ||
                 masker_overwrite(&state->masker, field->name, strlen(field->name)))
            http_fields_remove_at(fields, i);
        else if (masker_overwrite(&state->masker, value.data, value.size))
            http_fields_replace_at(fields, i, (struct span){value.data, value.size});
    }
}

/* Returns why the body can't be searched for a value, or NULL. */
static const char *find_obstacle(const struct exchange *exchange)
{
    const struct http_response *response = &exchange->response;
    const char *range = http_fields_get(&response->fields, "Content-Range");
    const char *type = http_fields_get(&response->fields, "Content-Type");
    if (exchange->response_body.complete && !exchange->response_body.bytes.size)
        return NULL;
    if (names_coding(&response->fields, "Content-Encoding") ||
        names_coding(&response->fields, "Sec-WebSocket-Extensions"))
        return "its response is compressed, so a secret in it could not be masked";
    if (response->status == 206 &&
        (starts_with(range, "bytes") || starts_with(type, "multipart/byteranges")))
        return "its response is a range of bytes, so a secret in it could not be masked";
    return NULL;
}

static enum body_format find_format(const struct exchange *exchange)
{
    const char *type = http_fields_get(&exchange->response.fields, "Content-Type");
    const char *upgrade = http_fields_get(&exchange->request.fields, "Upgrade");
    if (exchange->response.status == 101)
        return starts_with(upgrade, "websocket") ? BODY_FORMAT_WEBSOCKET : BODY_FORMAT_BYTES;
    bool enveloped = (starts_with(type, "application/grpc") &&
                      !starts_with(type, "application/grpc-web-text")) ||
                     starts_with(type, "application/connect+");
    return enveloped && exchange->response.status == 200 ? BODY_FORMAT_ENVELOPES
                                                         : BODY_FORMAT_BYTES;
}

static struct verdict deny_response(const struct secrets_state *state, const char *reason)
{
    struct verdict denial = secret_denial(state->secret, SECRET_FOREIGN);
    denial.reason = reason;
    denial.advice = "this works only on a host that is not among a secret's hosts";
    return denial;
}

static enum filter_step mask_response(struct filter *filter, struct exchange *exchange)
{
    struct secrets_state *state = filter->state;
    struct http_response *response = &exchange->response;
    if (!state->secret)
        return FILTER_PASS;
    const char *obstacle = find_obstacle(exchange);
    if (obstacle) {
        struct verdict denial = deny_response(state, obstacle);
        return exchange_deny(exchange, &denial, NULL, NULL);
    }
    if (response->phrase)
        masker_overwrite(&state->masker, response->phrase, strlen(response->phrase));
    mask_fields(filter, exchange, &response->fields);
    state->body.format = find_format(exchange);
    filter->body_use = state->body.format == BODY_FORMAT_WEBSOCKET ? FILTER_BODY_TRANSFORMED
                                                                   : FILTER_BODY_OVERWRITTEN;
    return FILTER_PASS;
}

static bool mask_body(struct filter *filter, struct exchange *exchange, struct cursor piece,
                      bool last, struct buffer *out)
{
    struct secrets_state *state = filter->state;
    if (masked_body_feed(&state->body, &state->masker, piece, last, out))
        return true;
    struct verdict denial = deny_response(
        state, "a message is compressed or malformed, so a secret in it could not be masked");
    exchange_set_verdict(exchange, &denial, NULL);
    return false;
}

static void forget_secrets(struct filter *filter, struct exchange *exchange)
{
    (void)exchange;
    struct secrets_state *state = filter->state;
    masker_free(&state->masker);
    masked_body_free(&state->body);
}

const struct filter_ops secrets_filter = {
    .rank = FILTER_RANK_SECRETS,
    .state_size = sizeof(struct secrets_state),
    .request = substitute_secrets,
    .response = mask_response,
    .body = mask_body,
    .trailers = mask_fields,
    .end = forget_secrets,
};
