#include "netns/linux/resolver_files.h"

#include "base/file.h"
#include "base/text.h"
#include "policy/net/host.h"
#include <string.h>
#include <unistd.h>

/* A larger hosts file is a block list, which would only slow the start. */
#define MAX_READ ((size_t)256 << 10)
#define BLANKS " \t\r"

/* Writes the sandbox's version of a file, given the host's. It leaves `out` empty if the host's can
 * be used as it is. */
typedef void composer(const char *original, struct buffer *out);

static const char *next_line(const char *line)
{
    line += strcspn(line, "\n");
    return *line ? line + 1 : line;
}

/* Copies the line's words, up to any comment, with one space before and after each. The result is
 * truncated to fit. */
static void normalize_line(const char *line, char *out, size_t size)
{
    size_t used = 0;
    out[used++] = ' ';
    for (; *line && *line != '\n' && *line != '#' && used + 2 < size; line++) {
        if (!strchr(BLANKS, *line))
            out[used++] = *line;
        else if (out[used - 1] != ' ')
            out[used++] = ' ';
    }
    if (out[used - 1] != ' ')
        out[used++] = ' ';
    out[used] = '\0';
}

/* `search .` and `ndots:0` stop the resolver from retrying a denied name with a search domain
 * appended. */
static void compose_resolv(const char *original, struct buffer *out)
{
    (void)original;
    buffer_add_text(out, "nameserver 127.0.0.1\nsearch .\noptions ndots:0\n");
}

bool machine_name(struct host *host)
{
    char name[HOST_TEXT_SIZE] = "";
    struct error ignored;
    return gethostname(name, sizeof name - 1) == 0 &&
           host_parse(host, name, strlen(name), &ignored) && !host->is_address &&
           !host_is_loopback(host);
}

/* Whether a line gives the name an address that starts with `prefix`, which starts with a space. */
static bool has_entry(const char *hosts, const char *prefix, const char *name)
{
    char words[1024], wanted[HOST_TEXT_SIZE + 2];
    text_format(wanted, sizeof wanted, " %s ", name);
    for (const char *line = hosts; *line; line = next_line(line)) {
        normalize_line(line, words, sizeof words);
        if (text_starts(words, prefix) && strcasestr(words, wanted))
            return true;
    }
    return false;
}

/* The host's other entries are left out, since the proxy reads them itself for allowed names.
 * Whether localhost is also ::1 affects where servers listen, so that is copied from the host. */
static void compose_hosts(const char *original, struct buffer *out)
{
    struct host own;
    buffer_printf(out, "127.0.0.1 localhost localhost.localdomain\n::1 %s\n",
                  has_entry(original, " ::1 ", "localhost") ? "localhost ip6-localhost ip6-loopback"
                                                            : "ip6-localhost ip6-loopback");
    if (machine_name(&own))
        buffer_printf(out, "%s %s\n",
                      has_entry(original, " 127.0.0.1 ", own.text) ? "127.0.0.1" : "127.0.1.1",
                      own.text);
}

/* In proxy mode only the loopback can be reached, so the machine's name must lead there. */
static void compose_hosts_for_proxy(const char *original, struct buffer *out)
{
    struct host own;
    if (*original && machine_name(&own) && !has_entry(original, " 127.", own.text))
        buffer_printf(out, "127.0.1.1 %s\n%s", own.text, original);
}

/* Modules such as resolve and mdns would end the search before it came to DNS. */
static void compose_nsswitch(const char *original, struct buffer *out)
{
    static const char wanted[] = " hosts: files dns ";
    char words[256];
    bool differs = false;
    for (const char *line = original; *line; line = next_line(line)) {
        normalize_line(line, words, sizeof words);
        if (text_starts(words, " hosts:") || text_starts(words, " hosts :")) {
            differs |= strcmp(words, wanted) != 0;
            buffer_add_text(out, "hosts: files dns\n");
        } else {
            buffer_add(out, line, (size_t)(next_line(line) - line));
        }
    }
    if (!differs)
        buffer_truncate(out, 0);
}

static bool add_file(struct resolver_files *files, const char *path, composer *compose,
                     struct error *error)
{
    AUTO_BUFFER struct buffer original = {0};
    AUTO_BUFFER struct buffer ours = {0};
    char target[PATH_MAX];
    if (!realpath(path, target))
        return true;
    if (!file_read(target, MAX_READ, &original, error))
        buffer_truncate(&original, 0);
    compose(buffer_text(&original), &ours);
    if (!ours.size && !ours.failed)
        return true;
    struct bridge_file *file = &files->items[files->count++];
    file->path = arena_text(&files->arena, target);
    file->contents = arena_text(&files->arena, buffer_text(&ours));
    return (file->path && file->contents && !ours.failed) || fail_memory(error);
}

bool resolver_files_make(struct resolver_files *files, enum net_mode mode, struct error *error)
{
    if (mode == NET_HOST)
        return true;
    if (mode == NET_PROXY)
        return add_file(files, "/etc/hosts", compose_hosts_for_proxy, error);
    return add_file(files, "/etc/resolv.conf", compose_resolv, error) &&
           add_file(files, "/etc/hosts", compose_hosts, error) &&
           add_file(files, "/etc/nsswitch.conf", compose_nsswitch, error);
}

void resolver_files_free(struct resolver_files *files)
{
    arena_free(&files->arena);
    files->count = 0;
}
