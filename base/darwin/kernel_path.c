#include "base/darwin/kernel_path.h"

#include "base/text.h"
#include <stdint.h>
#include <sys/attr.h>
#include <unistd.h>

bool kernel_path(const char *path, char out[PATH_MAX])
{
    struct attrlist wanted = {.bitmapcount = ATTR_BIT_MAP_COUNT, .commonattr = ATTR_CMN_FULLPATH};
    struct {
        uint32_t size;
        attrreference_t where; /* its offset counts from itself */
        char text[PATH_MAX];
    } reply = {0};
    return getattrlist(path, &wanted, &reply, sizeof reply, FSOPT_NOFOLLOW) == 0 &&
           reply.where.attr_dataoffset == sizeof reply.where && reply.text[0] == '/' &&
           text_copy(out, PATH_MAX, reply.text);
}
