#include "base/dynload.h"

#include "base/text.h"
#include <dlfcn.h>

/* From the folders that the build recorded. A bare name would be looked for in the working
 * directory too, which a sandbox can write. */
void *dynload_open(const char *name, int version)
{
    char file[128];
    text_format(file, sizeof file, "@rpath/lib%s.%d.dylib", name, version);
    return dlopen(file, RTLD_NOW | RTLD_LOCAL);
}
