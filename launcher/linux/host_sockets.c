#include "launcher/linux/host_sockets.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "launcher/control_socket.h"
#include <ctype.h>
#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

#define TABLE_LIMIT ((size_t)64 << 20)
#define FIELDS_BEFORE_PATH 7
#define MOST_SIBLINGS 10000

static bool add_if_socket(struct strvec *paths, const char *path)
{
    char resolved[PATH_MAX];
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISSOCK(status.st_mode) || !realpath(path, resolved))
        return false;
    strvec_add(paths, resolved);
    return true;
}

/* /proc/net/unix shows the name that a socket was bound to, but ssh, for one, then renames it. */
static void add_siblings(struct strvec *paths, const char *name)
{
    char parent[PATH_MAX], path[PATH_MAX];
    DIR *folder =
        text_copy(parent, sizeof parent, name) && path_up(parent) ? opendir(parent) : NULL;
    if (!folder)
        return;
    const struct dirent *entry;
    for (size_t seen = 0; seen < MOST_SIBLINGS && (entry = readdir(folder)); seen++)
        if ((entry->d_type == DT_SOCK || entry->d_type == DT_UNKNOWN) &&
            path_join(path, parent, entry->d_name))
            add_if_socket(paths, path);
    closedir(folder);
}

/* A relative name is tried from the working directory of every process that we may look at. */
static void add_relative(struct strvec *paths, const struct strvec *names)
{
    char path[PATH_MAX];
    DIR *processes = names->count ? opendir("/proc") : NULL;
    if (!processes)
        return;
    for (const struct dirent *entry; (entry = readdir(processes));)
        for (size_t i = 0; isdigit((unsigned char)entry->d_name[0]) && i < names->count; i++)
            if (text_format(path, sizeof path, "/proc/%s/cwd/%s", entry->d_name, names->items[i]))
                add_if_socket(paths, path);
    closedir(processes);
}

static const char *name_in(const char *line)
{
    for (int field = 0; field < FIELDS_BEFORE_PATH; field++) {
        line += strspn(line, " ");
        line += strcspn(line, " ");
    }
    return line + (*line == ' ');
}

static void add_names(struct host_sockets *sockets, const struct strvec *names)
{
    AUTO_STRVEC struct strvec relative = {0};
    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->items[i];
        if (name[0] == '@')
            sockets->abstract |= !text_starts(name, "@" CONTROL_SOCKET_PREFIX);
        else if (name[0] != '/')
            strvec_add(&relative, name);
        else if (!add_if_socket(&sockets->paths, name))
            add_siblings(&sockets->paths, name);
    }
    add_relative(&sockets->paths, &relative);
    sockets->paths.failed |= names->failed || relative.failed;
}

bool host_sockets_find(struct host_sockets *sockets, struct error *error)
{
    AUTO_BUFFER struct buffer table = {0};
    AUTO_STRVEC struct strvec names = {0};
    if (!file_read("/proc/net/unix", TABLE_LIMIT, &table, error))
        return fail_within(error, "can't list the host's Unix sockets");
    char *rest = NULL;
    /* The first line is a heading, and each connection repeats its listener's name. */
    for (char *line = table.size ? strtok_r(table.data, "\n", &rest) : NULL;
         line && (line = strtok_r(NULL, "\n", &rest));)
        if (*name_in(line) && !strvec_has(&names, name_in(line)))
            strvec_add(&names, name_in(line));
    add_names(sockets, &names);
    return !sockets->paths.failed || fail_memory(error);
}
