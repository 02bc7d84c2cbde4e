/* Reads a whole handshake. A target that is accepted must be canonical. */
#include "proxy/wire/socks.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor in = cursor_over(data, size);
    struct socks_greeting greeting;
    struct credentials credentials;
    struct socks_request request;
    struct error error;
    struct host again;
    if (socks_parse_greeting(&greeting, &in) != PARSE_DONE ||
        (greeting.password && socks_parse_login(&credentials, &in) != PARSE_DONE) ||
        socks_parse_request(&request, &in, &error) != PARSE_DONE)
        return 0;
    const struct host *host = &request.target.host;
    assert(request.target.port && host_parse(&again, host->text, strlen(host->text), &error));
    assert(host_equal(host, &again));
    return 0;
}
