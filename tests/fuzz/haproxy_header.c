/* A header must end at one byte, whatever follows it. */
#include "proxy/wire/haproxy_header.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct haproxy_header header, again;
    if (haproxy_header_parse(&header, data, size) != PARSE_DONE)
        return 0;
    assert(header.size <= size && header.size <= HAPROXY_HEADER_LIMIT);
    assert(haproxy_header_parse(&again, data, header.size) == PARSE_DONE);
    assert(haproxy_header_parse(&again, data, header.size - 1) == PARSE_INCOMPLETE);
    return 0;
}
