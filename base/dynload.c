#include "base/dynload.h"

#include <dlfcn.h>
#include <string.h>

bool dynload(const struct dynload_library *library, void *api, struct error *error)
{
    void *handle = dynload_open(library->name, library->version);
    if (!handle)
        return fail(error, "can't load lib%s (%s); install the package %s", library->name,
                    dlerror(), library->package);
    for (size_t i = 0; i < library->symbol_count; i++) {
        const struct dynload_symbol *symbol = &library->symbols[i];
        void *address = dlsym(handle, symbol->name);
        if (!address)
            return fail(error, "lib%s lacks %s; upgrade the package %s", library->name,
                        symbol->name, library->package);
        memcpy((char *)api + symbol->offset, &address, sizeof address);
    }
    return true;
}
