#include "policy/packages/archive_library.h"

#define ROW(name) DYNLOAD_SYMBOL(struct archive_api, name)
static const struct dynload_symbol symbols[] = {ARCHIVE_SYMBOLS(ROW)};
static const struct dynload_library library = {"archive", 13, "libarchive13", symbols,
                                               COUNT_OF(symbols)};

bool archive_library_load(struct archive_api *api, struct error *error)
{
    return dynload(&library, api, error);
}
