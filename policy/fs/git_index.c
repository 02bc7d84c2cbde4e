#include "policy/fs/git_index.h"

#include "base/cursor.h"
#include <limits.h>
#include <string.h>

#define SIGNATURE 0x44495243 /* "DIRC" */
#define STAT_DATA_SIZE 40
#define FLAG_EXTENDED 0x4000U
#define NAME_LENGTH_MASK 0xfffU
#define ENTRY_ALIGNMENT 8
#define SHA1_SIZE 20
#define SHA256_SIZE 32

struct index_reader {
    struct cursor in;
    uint32_t version;
    size_t hash_size;
    char path[PATH_MAX];
    size_t length;
};

/* Version 4 stores how many bytes to cut from the previous path, as a variable-length number. */
static size_t read_cut(struct cursor *in)
{
    uint8_t byte = cursor_u8(in);
    size_t cut = byte & 0x7fU;
    while (byte & 0x80U && cut < PATH_MAX) {
        byte = cursor_u8(in);
        cut = (cut + 1) << 7 | (byte & 0x7fU);
    }
    return cut;
}

static bool read_index_entry(struct index_reader *reader)
{
    struct cursor *in = &reader->in;
    size_t left_before = in->left;
    cursor_bytes(in, STAT_DATA_SIZE + reader->hash_size);
    unsigned flags = cursor_u16(in);
    if (flags & FLAG_EXTENDED)
        cursor_u16(in);
    size_t cut = reader->version == 4 ? read_cut(in) : reader->length;
    if (in->failed || cut > reader->length)
        return false;
    size_t kept = reader->length - cut, added = strnlen((const char *)in->at, in->left);
    reader->length = kept + added;
    if (added == in->left || reader->length >= sizeof reader->path ||
        reader->length != (flags & NAME_LENGTH_MASK) || !reader->length)
        return false;
    memcpy(reader->path + kept, in->at, added + 1);
    cursor_bytes(in, added + 1);
    if (reader->version != 4)
        cursor_bytes(in, (in->left - left_before) % ENTRY_ALIGNMENT);
    return !in->failed;
}

static bool read_index(struct cursor in, size_t hash_size, git_index_visitor *visit, void *context)
{
    struct index_reader reader = {.in = in, .hash_size = hash_size};
    uint32_t signature = cursor_u32(&reader.in);
    reader.version = cursor_u32(&reader.in);
    uint32_t count = cursor_u32(&reader.in);
    if (signature != SIGNATURE || reader.version < 2 || reader.version > 4)
        return false;
    for (uint32_t i = 0; i < count; i++) {
        if (!read_index_entry(&reader))
            return false;
        if (visit)
            visit(context, reader.path);
    }
    return true;
}

/* Only the config names the hash, but under the wrong one the paths' lengths don't add up. */
void git_index_each(const void *bytes, size_t size, git_index_visitor *visit, void *context)
{
    struct cursor in = cursor_over(bytes, size);
    if (read_index(in, SHA1_SIZE, NULL, NULL))
        read_index(in, SHA1_SIZE, visit, context);
    else if (read_index(in, SHA256_SIZE, NULL, NULL))
        read_index(in, SHA256_SIZE, visit, context);
}
