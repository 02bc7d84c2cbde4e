/* What a parent proxy answers. A handshake stops short of its input only when it is over. */
#include "proxy/dial/parent_handshake.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const enum proxy_scheme schemes[] = {PROXY_HTTP, PROXY_SOCKS5};
    const struct endpoint target = {.host.text = "a.test", .port = 443};
    char authorization[] = "Basic dTpw";
    for (size_t i = 0; i < COUNT_OF(schemes); i++) {
        const struct parent parent = {
            .url = {.scheme = schemes[i], .user = "u", .password = "p"},
            .authorization = authorization,
        };
        struct parent_handshake parent_handshake;
        parent_handshake_start(&parent_handshake, &parent, &target);
        size_t used = parent_handshake_feed(&parent_handshake, data, size);
        if (used > size || (used < size && !parent_handshake_over(&parent_handshake)))
            abort();
        parent_handshake_free(&parent_handshake);
    }
    return 0;
}
