#include "proxy/http2/library.h"

#include <stdlib.h>

#define ROW(name) DYNLOAD_SYMBOL(struct nghttp2, name)
static const struct dynload_symbol symbols[] = {NGHTTP2_SYMBOLS(ROW)};
static const struct dynload_library library = {"nghttp2", 14, "libnghttp2-14", symbols,
                                               COUNT_OF(symbols)};

struct nghttp2 *http2_library_load(struct error *error)
{
    struct nghttp2 *api = allocate(sizeof *api, error);
    if (api && dynload(&library, api, error))
        return api;
    free(api);
    return NULL;
}
