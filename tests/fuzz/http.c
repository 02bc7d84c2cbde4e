/* A request that is accepted must be passed on as one that means the same, and a body must end at
 * the same byte however it is cut up. */
#include "proxy/wire/credentials.h"
#include "proxy/wire/http_body.h"
#include "proxy/wire/http_message.h"
#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_body(struct http_body whole, const uint8_t *data, size_t size)
{
    struct http_body pieces = whole;
    size_t taken = http_body_scan(&whole, data, size), at = 0;
    while (at < size && http_body_scan(&pieces, data + at, 1))
        at++;
    assert(at == taken && pieces.state == whole.state);
}

static void check_same_framing(const struct http_head *a, const struct http_head *b)
{
    assert(a->chunked == b->chunked && a->has_length == b->has_length && a->length == b->length);
}

static void check_request(const struct http_head *head)
{
    AUTO_BUFFER struct buffer out = {0};
    struct http_target target, target_again;
    struct http_head again;
    struct error error;
    struct span basic = http_field(head, "Proxy-Authorization");
    if (basic.at)
        credentials_from_basic(&(struct credentials){0}, basic.at, basic.size);
    if (!http_target_parse(&target, head, &error) || target.tunnel)
        return;
    http_write_request(&out, head, &target, &(struct http_parent){0});
    if (http_parse_request(&again, out.data, out.size, &(size_t){0}) != PARSE_DONE) {
        assert(again.refusal == 431);
        return;
    }
    assert(again.size == out.size && !http_field(&again, "Proxy-Authorization").at);
    check_same_framing(head, &again);
    assert(http_target_parse(&target_again, &again, &error));
    assert(host_equal(&target.endpoint.host, &target_again.endpoint.host));
    assert(target.endpoint.port == target_again.endpoint.port);
}

static void check_response(const struct http_head *head)
{
    AUTO_BUFFER struct buffer out = {0};
    struct http_head again;
    http_write_response(&out, head, true);
    if (http_parse_response(&again, out.data, out.size, &(size_t){0}) != PARSE_DONE) {
        assert(again.refusal == 431);
        return;
    }
    assert(again.size == out.size && again.status == head->status);
    check_same_framing(head, &again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct http_head head;
    if (http_parse_request(&head, data, size, &(size_t){0}) == PARSE_DONE) {
        check_request(&head);
        check_body(http_request_body(&head), data + head.size, size - head.size);
    }
    if (http_parse_response(&head, data, size, &(size_t){0}) == PARSE_DONE) {
        check_response(&head);
        check_body(http_response_body(&head, "GET"), data + head.size, size - head.size);
    }
    return 0;
}
