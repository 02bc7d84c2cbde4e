#include "policy/fs/git_config.h"

#include "base/ascii.h"
#include "base/text.h"
#include <string.h>

#define NAME_CHARACTERS LETTERS "0123456789-"
#define BLANKS " \t"

struct config_reader {
    const char *at;
    struct git_config *config;
    const char *section, *subsection;
    char prefix[GIT_CONFIG_MAX_KEY]; /* of the keys in the current section */
};

static const char *copy_in_lower_case(struct arena *arena, const char *text, size_t length)
{
    char lower[GIT_CONFIG_MAX_KEY];
    if (length > sizeof lower)
        return NULL;
    for (size_t i = 0; i < length; i++)
        lower[i] = (char)(text[i] >= 'A' && text[i] <= 'Z' ? text[i] - 'A' + 'a' : text[i]);
    return arena_text_n(arena, lower, length);
}

/* Skips blanks, a comment and the line break. False if anything else is left on the line. */
static bool finish_line(struct config_reader *reader)
{
    reader->at += strspn(reader->at, BLANKS);
    if (*reader->at == '#' || *reader->at == ';')
        reader->at += strcspn(reader->at, "\n");
    if (*reader->at && *reader->at != '\n')
        return false;
    reader->at += *reader->at == '\n';
    return true;
}

static bool read_subsection(struct config_reader *reader)
{
    char name[GIT_CONFIG_MAX_KEY];
    size_t length = 0;
    const char *at = reader->at + strspn(reader->at, BLANKS);
    if (at == reader->at || *at++ != '"')
        return false;
    for (; *at != '"'; at++) {
        if (*at == '\\' && *++at != '"' && *at != '\\')
            return false;
        if (!*at || *at == '\n' || length == sizeof name)
            return false;
        name[length++] = *at;
    }
    reader->at = at + 1;
    reader->subsection = arena_text_n(&reader->config->arena, name, length);
    return reader->subsection != NULL;
}

static bool read_header(struct config_reader *reader)
{
    const char *name = reader->at + 1;
    size_t length = strspn(name, NAME_CHARACTERS);
    reader->at = name + length;
    reader->section = copy_in_lower_case(&reader->config->arena, name, length);
    reader->subsection = NULL;
    if (!length || !reader->section || (*reader->at != ']' && !read_subsection(reader)) ||
        *reader->at != ']')
        return false;
    reader->at++;
    return text_format(reader->prefix, sizeof reader->prefix, "%.*s%s%s", (int)length, name,
                       reader->subsection ? "." : "", reader->subsection ? reader->subsection : "");
}

/* A value ends at a comment or a line break that is neither quoted nor escaped. */
static const char *read_value(struct config_reader *reader)
{
    const char *start = reader->at + strspn(reader->at, BLANKS), *end = start, *at = start;
    bool quoted = false;
    for (; *at && *at != '\n' && (quoted || (*at != '#' && *at != ';')); at++) {
        if (*at == '"')
            quoted = !quoted;
        else if (*at == '\\' && (!*++at || !strchr("\ntbn\\\"", *at)))
            return NULL;
        if (!strchr(BLANKS, *at))
            end = at + 1;
    }
    reader->at = at;
    return quoted ? NULL : arena_text_n(&reader->config->arena, start, (size_t)(end - start));
}

static bool read_entry(struct config_reader *reader)
{
    struct git_config *config = reader->config;
    struct git_config_entry entry = {.section = reader->section, .subsection = reader->subsection};
    char key[GIT_CONFIG_MAX_KEY];
    size_t length = strspn(reader->at, NAME_CHARACTERS);
    if (!reader->section || config->count == GIT_CONFIG_MAX_ENTRIES ||
        !text_format(key, sizeof key, "%s.%.*s", reader->prefix, (int)length, reader->at))
        return false;
    entry.key = arena_text(&config->arena, key);
    entry.name = copy_in_lower_case(&config->arena, reader->at, length);
    reader->at += length + strspn(reader->at + length, BLANKS);
    if (*reader->at == '=') {
        reader->at++;
        if (!(entry.value = read_value(reader)))
            return false;
    } else if (*reader->at && *reader->at != '\n') {
        return false;
    }
    struct git_config_entry *entries =
        arena_grow(&config->arena, config->entries, config->count, sizeof *entries);
    if (!entries || !entry.key || !entry.name)
        return false;
    config->entries = entries;
    entries[config->count++] = entry;
    return true;
}

/* Turns CRLF into LF, as git does. Any other CR, and a NUL, are refused. */
static bool copy_lines(const char *text, size_t size, struct buffer *out)
{
    for (size_t i = 0; i < size; i++) {
        if (!text[i] || (text[i] == '\r' && (i + 1 == size || text[i + 1] != '\n')))
            return false;
        if (text[i] != '\r')
            buffer_add_char(out, text[i]);
    }
    return !out->failed;
}

bool git_config_parse(const char *text, size_t size, struct git_config *config)
{
    AUTO_BUFFER struct buffer lines = {0};
    if (size > GIT_CONFIG_MAX_SIZE || !copy_lines(text, size, &lines))
        return false;
    struct config_reader reader = {.at = buffer_text(&lines), .config = config};
    while (*(reader.at += strspn(reader.at, BLANKS))) {
        if (*reader.at == '[' ? !read_header(&reader)
                              : strchr(LETTERS, *reader.at) && !read_entry(&reader))
            return false;
        if (!finish_line(&reader))
            return false;
    }
    return true;
}

void git_config_free(struct git_config *config)
{
    arena_free(&config->arena);
    *config = (struct git_config){0};
}
