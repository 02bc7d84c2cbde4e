#include "launcher/linux/account_files.h"

#include "base/file.h"
#include "base/text.h"
#include "launcher/linux/memfd.h"
#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

#define FILE_LIMIT ((size_t)16 << 20)
/* A directory's group lists all its members. */
#define ENTRY_LIMIT ((size_t)4 << 20)

/* In both files the ID is the third field. */
static bool has_id(const char *text, unsigned id)
{
    char wanted[16];
    text_format(wanted, sizeof wanted, ":%u:", id);
    for (const char *at = text; *at; at += strcspn(at, "\n"), at += *at == '\n') {
        at += strcspn(at, ":\n");
        at += *at == ':';
        at += strcspn(at, ":\n");
        if (text_starts(at, wanted))
            return true;
    }
    return false;
}

static const char *as_field(const char *text)
{
    return text && !strpbrk(text, ":\n") ? text : "";
}

static void add_user(struct buffer *out, unsigned id, char *storage)
{
    struct passwd entry, *found = NULL;
    if (getpwuid_r(id, &entry, storage, ENTRY_LIMIT, &found) == 0 && found &&
        *as_field(entry.pw_name))
        buffer_printf(out, "%s:x:%u:%u:%s:%s:%s\n", entry.pw_name, id, entry.pw_gid,
                      as_field(entry.pw_gecos), as_field(entry.pw_dir), as_field(entry.pw_shell));
}

static void add_group(struct buffer *out, unsigned id, char *storage)
{
    struct group entry, *found = NULL;
    if (getgrgid_r(id, &entry, storage, ENTRY_LIMIT, &found) == 0 && found &&
        *as_field(entry.gr_name))
        buffer_printf(out, "%s:x:%u:\n", entry.gr_name, id);
}

/* A file that can't be read, or that the policy hides, is left as it is. */
static bool complete_file(const struct mounts *mounts, struct mount_args *args, const char *path,
                          unsigned id, void (*add_entry)(struct buffer *, unsigned, char *),
                          struct error *error)
{
    AUTO_BUFFER struct buffer text = {0};
    char real[PATH_MAX];
    struct error unread;
    if (!file_read(path, FILE_LIMIT, &text, &unread) || has_id(buffer_text(&text), id) ||
        !realpath(path, real) || !mounts_show(mounts, real))
        return true;
    AUTO_FREE char *storage = malloc(ENTRY_LIMIT);
    if (text.size && !text_ends(buffer_text(&text), "\n"))
        buffer_add_char(&text, '\n');
    size_t size = text.size;
    if (storage)
        add_entry(&text, id, storage);
    if (!storage || text.failed)
        return fail_memory(error);
    return text.size == size ||
           mount_args_add_file(args, memfd_from_data(text.data, text.size, error), "0644", real,
                               error);
}

bool account_files_add(const struct mounts *mounts, struct mount_args *args, struct error *error)
{
    return complete_file(mounts, args, "/etc/passwd", getuid(), add_user, error) &&
           complete_file(mounts, args, "/etc/group", getgid(), add_group, error);
}
