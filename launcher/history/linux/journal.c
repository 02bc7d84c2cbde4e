#include "launcher/history/linux/journal.h"

#include "base/text.h"
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

static const char magic[16] = "picket history\n";

int journal_write_header(int journal, const struct journal_header *header)
{
    AUTO_BUFFER struct buffer out = {0};
    buffer_add(&out, magic, sizeof magic);
    buffer_add_u32(&out, JOURNAL_VERSION);
    buffer_add_u64(&out, header->started);
    buffer_add_u64(&out, header->alive);
    buffer_add_u64(&out, header->expires);
    buffer_add_u64(&out, header->saved_bytes);
    buffer_add_u64(&out, header->excluded);
    buffer_add_u32(&out, header->undoes);
    buffer_add_u32(&out, header->whole);
    if (out.failed)
        return ENOMEM;
    ssize_t count = pwrite(journal, out.data, out.size, 0);
    return count < 0 ? errno : (size_t)count < out.size ? ENOSPC : 0;
}

bool journal_read_header(int journal, struct journal_header *header, struct error *error)
{
    char bytes[JOURNAL_HEADER_SIZE];
    ssize_t count = pread(journal, bytes, sizeof bytes, 0);
    if (count < 0)
        return fail_errno(error, "its journal can't be read");
    struct cursor in = cursor_over(bytes, (size_t)count);
    const uint8_t *start = cursor_bytes(&in, sizeof magic);
    uint32_t version = cursor_u32(&in);
    if (in.failed || memcmp(start, magic, sizeof magic) != 0)
        return fail(error, "its journal is damaged");
    if (version != JOURNAL_VERSION)
        return fail(error, "its format is version %" PRIu32 ", which takes a newer picket",
                    version);
    header->started = cursor_u64(&in);
    header->alive = cursor_u64(&in);
    header->expires = cursor_u64(&in);
    header->saved_bytes = cursor_u64(&in);
    header->excluded = cursor_u64(&in);
    header->undoes = cursor_u32(&in);
    header->whole = cursor_u32(&in);
    return !in.failed || fail(error, "its journal is damaged");
}

void journal_encode(const struct journal_record *record, struct buffer *out)
{
    size_t texts = 2 * sizeof(uint32_t) + strlen(record->path) + 1 + record->extra.left;
    out->failed |= FILE_STATE_ENCODED_SIZE + texts > JOURNAL_MAX_RECORD;
    buffer_add_u32(out, (uint32_t)(FILE_STATE_ENCODED_SIZE + texts));
    file_state_encode(&record->before, out);
    buffer_add_string(out, record->path);
    buffer_add_blob(out, record->extra.at, record->extra.left);
}

static bool is_clean_path(const char *path)
{
    return path && path[0] == '/' && !strstr(path, "//") && !strstr(path, "/./") &&
           !strstr(path, "/../") && !text_ends(path, "/.") && !text_ends(path, "/..") &&
           (!path[1] || !text_ends(path, "/"));
}

bool journal_decode(struct journal_record *record, struct cursor in)
{
    file_state_decode(&record->before, &in);
    record->path = cursor_string(&in);
    record->extra = cursor_blob(&in);
    return !in.failed && !in.left && is_clean_path(record->path);
}

static struct saved_name name_of_file(const struct file_id *id, const char *suffix)
{
    struct saved_name name;
    text_format(name.text, sizeof name.text, "%" PRIx64 "-%" PRIx64 "-%" PRIx64 "%s", id->device,
                id->inode, id->born, suffix);
    return name;
}

struct saved_name journal_contents_name(const struct file_id *id)
{
    return name_of_file(id, "");
}

struct saved_name journal_link_name(const struct file_id *id)
{
    return name_of_file(id, ".link");
}

struct saved_name journal_run_name(uint32_t run)
{
    struct saved_name name;
    text_format(name.text, sizeof name.text, "%08" PRIx32, run);
    return name;
}

bool journal_parse_run(const char *name, uint32_t *run)
{
    if (strlen(name) != RUN_ID_DIGITS || strspn(name, "0123456789abcdef") != RUN_ID_DIGITS)
        return false;
    *run = (uint32_t)strtoul(name, NULL, 16);
    return true;
}
