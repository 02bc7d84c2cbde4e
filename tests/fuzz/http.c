/* A request that is accepted must be passed on as one that means the same, and a body must end at
 * the same byte however it is cut up. */
#include "proxy/wire/credentials.h"
#include "proxy/wire/http_body.h"
#include "proxy/wire/http_message.h"
#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_body(struct http_body whole, const uint8_t *data, size_t size)
{
    AUTO_BUFFER struct buffer spare = {0};
    struct http_body pieces = whole, decoded = whole;
    struct cursor in = cursor_over(data, size);
    size_t taken = http_body_scan(&whole, data, size), at = 0;
    while (at < size && http_body_scan(&pieces, data + at, 1))
        at++;
    assert(at == taken && pieces.state == whole.state);
    assert(http_body_decode(&decoded, &in, &spare).left <= taken);
    assert(size - in.left == taken && decoded.state == whole.state);
}

static void check_same_framing(const struct http_head *a, const struct http_head *b)
{
    assert(a->chunked == b->chunked && a->has_length == b->has_length && a->length == b->length);
}

static void check_request(const struct http_head *head)
{
    AUTO_BUFFER struct buffer out = {0};
    __attribute__((cleanup(http_request_free))) struct http_request request = {0};
    __attribute__((cleanup(http_request_free))) struct http_request request_again = {0};
    struct http_head again;
    struct error error;
    struct span basic = http_field(head, "Proxy-Authorization");
    if (basic.at)
        credentials_from_basic(&(struct credentials){0}, basic.at, basic.size);
    if (!http_request_from_head(&request, head, NULL, &error) || !request.path)
        return;
    const struct http_origin origin = {request.target, request.secure};
    http_write_request(&out, &request,
                       &(struct http_hop){head->minor, head->persistent, !request.secure});
    assert(!out.failed);
    if (http_parse_request(&again, out.data, out.size, &(size_t){0}) != PARSE_DONE) {
        assert(again.refusal == 431);
        return;
    }
    assert(again.size == out.size && !http_field(&again, "Proxy-Authorization").at);
    check_same_framing(head, &again);
    assert(http_request_from_head(&request_again, &again, request.secure ? &origin : NULL, &error));
    assert(host_equal(&request.target.host, &request_again.target.host));
    assert(request.target.port == request_again.target.port);
    assert(strcmp(request.path, request_again.path) == 0);
}

static void check_response(const struct http_head *head)
{
    AUTO_BUFFER struct buffer out = {0};
    struct http_head again;
    struct http_response response = {0};
    http_response_from_head(&response, head);
    http_write_response(&out, &response, true);
    http_response_free(&response);
    assert(!out.failed);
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
