#include "launcher/linux/mount_table.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include <string.h>
#include <sys/stat.h>

#define TABLE_LIMIT ((size_t)64 << 20)

struct mount_entry {
    const char *device;
    const char *root; /* the part of the filesystem that is mounted */
    const char *point;
};

/* The kernel writes a space, a tab, a newline or a backslash as three octal digits. */
static const char *unescaped(char *text)
{
    char *out = text;
    for (const char *at = text; *at; at++) {
        bool escape = at[0] == '\\' && strspn(at + 1, "01234567") >= 3;
        *out++ = (char)(escape ? (at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0') : *at);
        at += escape ? 3 : 0;
    }
    *out = '\0';
    return text;
}

static bool add_line(struct mount_table *table, char *line)
{
    char *fields[5];
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (!(fields[i] = strsep(&line, " ")))
            return true;
    struct mount_entry *entries =
        arena_grow(&table->arena, table->entries, table->count, sizeof *entries);
    if (!entries)
        return false;
    entries[table->count++] =
        (struct mount_entry){fields[2], unescaped(fields[3]), unescaped(fields[4])};
    table->entries = entries;
    return true;
}

bool mount_table_read(struct mount_table *table, struct error *error)
{
    if (!file_read("/proc/self/mountinfo", TABLE_LIMIT, &table->text, error))
        return fail_within(error, "can't list the host's mounts");
    for (char *rest = table->text.data, *line; (line = strsep(&rest, "\n"));)
        if (!add_line(table, line))
            return fail_memory(error);
    return true;
}

void mount_table_free(struct mount_table *table)
{
    buffer_free(&table->text);
    arena_free(&table->arena);
}

/* Replaces the leading folder `from` of `path` with `to`. */
static bool rebase(const char *path, const char *from, const char *to, char out[PATH_MAX])
{
    const char *rest = path + strlen(from);
    return path_within(path, from) && path_join(out, to, rest + (*rest == '/'));
}

static const struct mount_entry *mount_containing(const struct mount_table *table, const char *path)
{
    const struct mount_entry *mount = NULL;
    for (size_t i = 0; i < table->count; i++)
        if (path_within(path, table->entries[i].point) &&
            (!mount || path_within(table->entries[i].point, mount->point)))
            mount = &table->entries[i];
    return mount;
}

void mount_table_aliases(const struct mount_table *table, const char *path, struct strvec *out)
{
    char inner[PATH_MAX], alias[PATH_MAX];
    struct stat wanted, found;
    const struct mount_entry *mount = mount_containing(table, path);
    if (!mount || !rebase(path, mount->point, mount->root, inner))
        return;
    for (const struct mount_entry *entry = table->entries; entry < table->entries + table->count;
         entry++)
        if (text_equal(entry->device, mount->device) &&
            rebase(inner, entry->root, entry->point, alias) && !text_equal(alias, path) &&
            lstat(alias, &found) == 0 && lstat(path, &wanted) == 0 &&
            found.st_dev == wanted.st_dev && found.st_ino == wanted.st_ino)
            strvec_add(out, alias);
}
