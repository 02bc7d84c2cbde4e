#include "proxy/wire/sftp_request.h"

#define VERSION 3
#define OPEN_TO_READ 1
#define NO_SUCH_EXTENSION "refused@picket.invalid"

enum sftp_type {
    TYPE_INIT = 1,
    TYPE_OPEN = 3,
    TYPE_CLOSE = 4,
    TYPE_READ = 5,
    TYPE_LSTAT = 7,
    TYPE_FSTAT = 8,
    TYPE_OPENDIR = 11,
    TYPE_READDIR = 12,
    TYPE_REALPATH = 16,
    TYPE_STAT = 17,
    TYPE_READLINK = 19,
    TYPE_EXTENDED = 200
};

static bool extension_reads(struct cursor name)
{
    static const char *const reading[] = {"limits@openssh.com",   "statvfs@openssh.com",
                                          "fstatvfs@openssh.com", "expand-path@openssh.com",
                                          "home-directory",       "users-groups-by-id@openssh.com"};
    for (size_t i = 0; i < COUNT_OF(reading); i++)
        if (name.left == strlen(reading[i]) && memcmp(name.at, reading[i], name.left) == 0)
            return true;
    return false;
}

static bool request_reads(uint8_t type, struct cursor *rest)
{
    switch (type) {
    case TYPE_CLOSE:
    case TYPE_READ:
    case TYPE_LSTAT:
    case TYPE_FSTAT:
    case TYPE_OPENDIR:
    case TYPE_READDIR:
    case TYPE_REALPATH:
    case TYPE_STAT:
    case TYPE_READLINK:
        return true;
    case TYPE_OPEN:
        cursor_blob(rest);
        return cursor_u32(rest) == OPEN_TO_READ;
    case TYPE_EXTENDED:
        return extension_reads(cursor_blob(rest));
    default:
        return false;
    }
}

/* In later versions the flags of an open mean other things. */
enum sftp_use sftp_request_check(struct cursor packet, struct buffer *stand_in)
{
    uint8_t type = cursor_u8(&packet);
    uint32_t id = cursor_u32(&packet);
    bool reads = type == TYPE_INIT || request_reads(type, &packet);
    if (packet.failed || (type == TYPE_INIT && id != VERSION))
        return SFTP_MALFORMED;
    if (reads)
        return SFTP_READS;
    buffer_add_u32(stand_in, (uint32_t)(1 + 2 * sizeof id + strlen(NO_SUCH_EXTENSION)));
    buffer_add_u8(stand_in, TYPE_EXTENDED);
    buffer_add_u32(stand_in, id);
    buffer_add_blob(stand_in, NO_SUCH_EXTENSION, strlen(NO_SUCH_EXTENSION));
    return SFTP_MAY_WRITE;
}
