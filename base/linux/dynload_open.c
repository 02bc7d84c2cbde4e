#include "base/dynload.h"

#include "base/text.h"
#include <dlfcn.h>

void *dynload_open(const char *name, int version)
{
    char file[128];
    text_format(file, sizeof file, "lib%s.so.%d", name, version);
    return dlopen(file, RTLD_NOW | RTLD_LOCAL);
}
