#include "base/dynload.h"

#include "base/text.h"
#include <dlfcn.h>

/* Searches only the run path that the build recorded. With a bare name, dlopen would also search
 * the working directory, to which a sandboxed command can write. */
void *dynload_open(const char *name, int version)
{
    char file[128];
    text_format(file, sizeof file, "@rpath/lib%s.%d.dylib", name, version);
    return dlopen(file, RTLD_NOW | RTLD_LOCAL);
}
