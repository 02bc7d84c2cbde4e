/* A header must end at one byte, whatever follows it. */
#include "proxy/wire/proxy_protocol.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct proxy_protocol_header header, again;
    if (proxy_protocol_parse(&header, data, size) != PARSE_DONE)
        return 0;
    assert(header.size <= size && header.size <= PROXY_PROTOCOL_LIMIT);
    assert(proxy_protocol_parse(&again, data, header.size) == PARSE_DONE);
    assert(proxy_protocol_parse(&again, data, header.size - 1) == PARSE_INCOMPLETE);
    return 0;
}
