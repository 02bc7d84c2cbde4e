#include "policy/net/hosts_entries.h"

#include "base/file.h"
#include "base/text.h"
#include <errno.h>
#include <string.h>
#include <strings.h>

#define FILE_MOST ((size_t)60 << 20)
#define SPACE " \t\r"

static bool read_hosts_line(char *line, hosts_visitor *visit, void *context)
{
    char *rest;
    struct address address;
    line[strcspn(line, "#")] = '\0';
    const char *word = strtok_r(line, SPACE, &rest);
    if (!word || !address_parse(&address, word, strlen(word)))
        return true;
    while ((word = strtok_r(NULL, SPACE, &rest))) {
        struct host name;
        struct error ignored;
        if (host_parse(&name, word, strlen(word), &ignored) && !visit(context, name.text, &address))
            return false;
    }
    return true;
}

bool hosts_entries_read(const char *path, hosts_visitor *visit, void *context)
{
    AUTO_BUFFER struct buffer text = {0};
    struct error error;
    if (!file_read(path, FILE_MOST, &text, &error))
        return error.code == ENOENT || error.code == EACCES;
    if (text.size == 0)
        return true;
    char *rest, *start = text.data + (text_starts(text.data, "\xef\xbb\xbf") ? 3 : 0);
    for (char *line = strtok_r(start, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        if (!read_hosts_line(line, visit, context))
            return false;
    return true;
}

bool hosts_name_is_own(const char *own, const char *name)
{
    if (text_starts(name, "localhost") || text_starts(name, "ip6-") ||
        text_equal(name, "broadcasthost") || !*own)
        return true;
    size_t length = strcspn(own, ".");
    return strcspn(name, ".") == length && strncasecmp(name, own, length) == 0;
}
