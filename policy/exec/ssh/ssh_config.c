/* Reads the files into lines, keeping only those that matter to the rules. */
#include "policy/exec/ssh/ssh_config.h"

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#define BLANKS " \t\r\n"
#define MAX_INCLUDE_DEPTH 16 /* as in ssh */
#define TOO_LARGE "ssh's configuration is too large to be checked"

static const struct keyword {
    const char *name;
    enum ssh_keyword keyword;
    bool raw; /* the rest of the line is one word */
} keywords[] = {
    {"HostName", SSH_HOST_NAME},
    {"User", SSH_USER},
    {"Port", SSH_PORT},
    {"Tag", SSH_TAG},
    {"ProxyJump", SSH_PROXY_JUMP, true},
    {"ProxyCommand", SSH_PROXY_COMMAND, true},
    {"RemoteCommand", SSH_REMOTE_COMMAND, true},
    {"LocalForward", SSH_FORWARD},
    {"RemoteForward", SSH_FORWARD},
    {"DynamicForward", SSH_FORWARD},
    {"Tunnel", SSH_TUNNEL},
    {"ClearAllForwardings", SSH_CLEAR_FORWARDS},
    {"CanonicalizeHostname", SSH_CANONICALIZE},
    {"CanonicalDomains", SSH_CANONICAL_DOMAINS},
    {"ControlPath", SSH_CONTROL_PATH},
    {"IdentityFile", SSH_KEY_PATH},
    {"IdentityAgent", SSH_KEY_PATH},
    {"UserKnownHostsFile", SSH_TRUSTED_PATH},
    {"GlobalKnownHostsFile", SSH_TRUSTED_PATH},
    {"RevokedHostKeys", SSH_TRUSTED_PATH},
    {"KnownHostsCommand", SSH_TRUSTED_PATH},
    {"PKCS11Provider", SSH_TRUSTED_PATH},
    {"SecurityKeyProvider", SSH_TRUSTED_PATH},
    {"Host", SSH_HOST},
    {"Match", SSH_MATCH},
    {"Include", SSH_INCLUDE},
};

struct source {
    bool of_system;
    unsigned depth;
};

static bool read_file(struct ssh_config *config, const char *path, struct source source);

void ssh_config_free(struct ssh_config *config)
{
    strvec_free(&config->files);
    strvec_free(&config->includes);
    arena_free(&config->arena);
}

static void add_line(struct ssh_config *config, struct ssh_line line)
{
    struct ssh_line *lines = arena_grow(&config->arena, config->lines, config->count, sizeof line);
    if (!lines) {
        config->problem = TOO_LARGE;
        return;
    }
    lines[config->count++] = line;
    config->lines = lines;
}

static void add_word(struct ssh_config *config, struct ssh_line *line, const char *word)
{
    const char **words = arena_grow(&config->arena, line->words, line->count, sizeof *words);
    const char *copy = arena_text(&config->arena, word);
    if (!words || !copy) {
        config->problem = TOO_LARGE;
        return;
    }
    words[line->count++] = copy;
    line->words = words;
}

void ssh_config_add(struct ssh_config *config, enum ssh_keyword keyword, const char *value)
{
    struct ssh_line line = {keyword};
    add_word(config, &line, value);
    if (line.count)
        add_line(config, line);
}

static void split_words(struct ssh_config *config, struct ssh_line *line, const char *at)
{
    while (*(at += strspn(at, " \t")) && *at != '#') {
        AUTO_BUFFER struct buffer word = {0};
        for (char quote = '\0'; *at && (quote || !strchr(" \t", *at)); at++) {
            if (*at == '\\' && at[1] && strchr(quote ? "'\"\\" : "'\"\\ ", at[1]))
                buffer_add_char(&word, *++at);
            else if (quote ? *at == quote : *at == '"' || *at == '\'')
                quote = (char)(quote ? '\0' : *at);
            else
                buffer_add_char(&word, *at);
        }
        if (word.failed)
            config->problem = TOO_LARGE;
        add_word(config, line, buffer_text(&word));
    }
}

/* A keyword ends at a blank, an `=`, or the second of two quotes. Returns what follows. */
static const char *read_keyword(const char *at, char *name, size_t size)
{
    size_t plain = strcspn(at, BLANKS "=\"");
    const char *quoted = at + plain + (at[plain] == '"');
    size_t inside = at[plain] == '"' ? strcspn(quoted, "\"") : 0;
    text_format(name, size, "%.*s%.*s", (int)plain, at, (int)inside, quoted);
    at = quoted + inside + (quoted[inside] == '"');
    return at + strspn(at, BLANKS "=");
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static bool count_visit(struct ssh_config *config)
{
    if (++config->visits > SSH_CONFIG_MAX_FILES)
        config->problem = TOO_LARGE;
    return config->visits <= SSH_CONFIG_MAX_FILES;
}

/* Reads the files that match a glob. The first `fixed` bytes of the path are already expanded.
 * glob(3) is not used because it can't be linked statically. */
static void read_matches(struct ssh_config *config, const char *path, size_t fixed,
                         struct source source)
{
    size_t start = fixed + strcspn(path + fixed, "*?[\\");
    if (!path[start]) {
        read_file(config, path, source);
        return;
    }
    while (path[start - 1] != '/')
        start--;
    size_t end = start + strcspn(path + start, "/");
    const char *folder = arena_text_n(&config->arena, path, start);
    const char *pattern = arena_text_n(&config->arena, path + start, end - start);
    struct dirent **entries = NULL;
    int count =
        folder && pattern && count_visit(config) ? scandir(folder, &entries, NULL, by_name) : 0;
    for (int i = 0; i < count; free(entries[i++])) {
        const char *name = entries[i]->d_name;
        if (config->problem || fnmatch(pattern, name, FNM_PERIOD) != 0)
            continue;
        const char *found = arena_printf(&config->arena, "%s%s%s", folder, name, path + end);
        if (found)
            read_matches(config, found, start + strlen(name), source);
        else
            config->problem = TOO_LARGE;
    }
    free(entries);
    if (!folder || !pattern)
        config->problem = TOO_LARGE;
}

static void read_include(struct ssh_config *config, const char *pattern, struct source source)
{
    const char *path = pattern, *in_home = path_after_tilde(pattern);
    if (strchr(pattern, '%') || strstr(pattern, "${") || (pattern[0] == '~' && !in_home) ||
        strlen(pattern) >= PATH_MAX) {
        config->problem = "an Include in ssh's configuration has a token or a user's name in it";
        return;
    }
    if (in_home)
        path = arena_printf(&config->arena, "%s/%s", config->home, in_home);
    else if (pattern[0] != '/' && source.of_system)
        path = arena_printf(&config->arena, SSH_SYSTEM_FOLDER "/%s", pattern);
    else if (pattern[0] != '/')
        path = arena_printf(&config->arena, "%s/.ssh/%s", config->home, pattern);
    if (!path || path[0] != '/' || ++source.depth > MAX_INCLUDE_DEPTH) {
        config->problem = TOO_LARGE;
        return;
    }
    strvec_add(&config->includes, path);
    read_matches(config, path, 0, source);
}

static void read_line(struct ssh_config *config, char *text, struct source source)
{
    char name[32];
    for (size_t end = strlen(text); end && strchr(BLANKS "\f", text[end - 1]);)
        text[--end] = '\0';
    const char *rest = read_keyword(text, name, sizeof name);
    if (!name[0])
        rest = read_keyword(rest, name, sizeof name);
    for (const struct keyword *known = keywords; known < keywords + COUNT_OF(keywords); known++) {
        if (known->keyword >= SSH_CONTROL_PATH && known->keyword < SSH_SETTING_COUNT &&
            !config->with_control_path)
            continue;
        struct ssh_line line = {known->keyword};
        if (strcasecmp(name, known->name) != 0)
            continue;
        if (known->raw)
            add_word(config, &line, rest);
        else
            split_words(config, &line, rest);
        for (size_t i = 0; line.keyword == SSH_INCLUDE && i < line.count; i++)
            read_include(config, line.words[i], source);
        if (line.keyword != SSH_INCLUDE && line.count)
            add_line(config, line);
    }
}

void ssh_config_add_text(struct ssh_config *config, const char *text)
{
    char *copy = arena_text(&config->arena, text);
    /* ssh refuses an Include in -o. Starting at the maximum depth refuses it here too. */
    if (copy)
        read_line(config, copy, (struct source){.depth = MAX_INCLUDE_DEPTH});
    else
        config->problem = TOO_LARGE;
}

/* Reads only regular files. Reading a pipe would consume the data that ssh needs. */
static bool read_contents(struct ssh_config *config, int fd, struct buffer *out)
{
    struct stat status, null;
    struct error error;
    bool known = fstat(fd, &status) == 0;
    if (known &&
        (S_ISDIR(status.st_mode) || (S_ISCHR(status.st_mode) && stat("/dev/null", &null) == 0 &&
                                     null.st_rdev == status.st_rdev)))
        return false;
    if (!known || !S_ISREG(status.st_mode))
        config->problem = "ssh's configuration is not in a plain file";
    else if (!file_read_fd(fd, SSH_CONFIG_MAX_BYTES - config->bytes, out, &error))
        config->problem = TOO_LARGE;
    else
        config->bytes += out->size;
    return !config->problem;
}

static void read_lines(struct ssh_config *config, const struct buffer *text, struct source source)
{
    add_line(config, (struct ssh_line){SSH_INCLUDE});
    for (size_t at = 0; at < text->size && !config->problem;) {
        char *line = text->data + at, *end = memchr(line, '\n', text->size - at);
        at = end ? (size_t)(end - text->data) + 1 : text->size;
        if (end)
            *end = '\0';
        read_line(config, line, source);
    }
    add_line(config, (struct ssh_line){SSH_INCLUDE_END});
}

static int open_plainly(const char *path)
{
    if (text_starts(path, "/dev/std") || text_starts(path, "/dev/fd/") ||
        text_starts(path, "/proc/")) {
        errno = ELOOP;
        return -1;
    }
    return open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

static bool read_file(struct ssh_config *config, const char *path, struct source source)
{
    AUTO_BUFFER struct buffer text = {0};
    if (!count_visit(config))
        return false;
    AUTO_FD int fd = (config->open_file ? config->open_file : open_plainly)(path);
    if (fd < 0 && errno != ENOENT && errno != ENOTDIR && errno != EACCES)
        config->problem = "ssh's configuration is not in a plain file";
    if (fd >= 0 && read_contents(config, fd, &text)) {
        strvec_add(&config->files, path);
        read_lines(config, &text, source);
    }
    return fd >= 0;
}

bool ssh_config_add_file(struct ssh_config *config, const char *path, bool of_system)
{
    char whole[PATH_MAX];
    if (path_join(whole, config->cwd, path))
        return read_file(config, whole, (struct source){of_system});
    config->problem = TOO_LARGE;
    return false;
}
