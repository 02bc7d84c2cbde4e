/* Tools whose subjects are inside a text: the URLs of a prompt, and the files of a patch. */
#include "cli/agents/evaluation.h"

#include "base/text.h"
#include <ctype.h>
#include <string.h>

#define HEADERS "addfile|updatefile|deletefile|movefile|moveto"
#define MAX_PATCH_FILES 10000

/* The length of the white space at `text`, as JavaScript, Python or Rust would trim it. */
static size_t space_at(const char *text)
{
    uint32_t code = 0;
    size_t length = *text ? text_utf8(text, strnlen(text, 4), &code) : 0;
    bool space = code <= ' ' || code == 0x85 || code == 0xa0 || code == 0x1680 ||
                 (code >= 0x2000 && code <= 0x200a) || code == 0x2028 || code == 0x2029 ||
                 code == 0x202f || code == 0x205f || code == 0x3000 || code == 0xfeff;
    return space ? length : 0;
}

/* Every word with :// in it counts as a URL. */
bool evaluate_prompt(struct evaluation *evaluation, const struct agent_tool *tool,
                     const char *subject, struct error *error)
{
    AUTO_BUFFER struct buffer word = {0};
    (void)tool;
    for (const char *at = subject; *at; at += space_at(at)) {
        buffer_truncate(&word, 0);
        while (*at && !space_at(at))
            buffer_add_char(&word, *at++);
        if (word.failed)
            return fail_memory(error);
        if (strstr(buffer_text(&word), "://") &&
            !evaluate_query(evaluation, KIND_URL, word.data, NULL, error))
            return false;
    }
    return true;
}

/* A patch is in the format that starts with "*** Begin Patch". Agents differ in the spacing that
 * they accept, so any line that could be a file header is treated as one. */

static char *trim(char *text)
{
    while (space_at(text))
        text += space_at(text);
    char *end = text;
    for (char *at = text; *at;) {
        size_t space = space_at(at);
        at += space ? space : 1;
        end = space ? end : at;
    }
    *end = '\0';
    return text;
}

/* Returns what follows the colon of a header line, or NULL for any other line. */
static char *after_header(char *line, char name[16])
{
    size_t length = 0;
    line = trim(line);
    if (!text_starts(line, "***"))
        return NULL;
    for (line += 3; *line && *line != ':' && length < 15;) {
        if (space_at(line))
            line += space_at(line);
        else
            name[length++] = (char)tolower((unsigned char)*line++);
    }
    name[length] = '\0';
    return *line == ':' && agent_names_hold(HEADERS, name) ? line + 1 : NULL;
}

static bool evaluate_header(struct evaluation *evaluation, const char *name, char *paths,
                            struct error *error)
{
    char *arrow = text_equal(name, "movefile") ? strstr(paths, "->") : NULL;
    if (arrow) {
        *arrow = '\0';
        if (!evaluate_path(evaluation, KIND_WRITE, trim(arrow + 2), error))
            return false;
    }
    return evaluate_path(evaluation, KIND_WRITE, trim(paths), error);
}

bool evaluate_patch(struct evaluation *evaluation, const struct agent_tool *tool,
                    const char *subject, struct error *error)
{
    AUTO_FREE char *copy = strdup(subject);
    size_t files = 0;
    char name[16];
    if (!copy)
        return fail_memory(error);
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        char *paths = after_header(line, name);
        if (paths && ++files > MAX_PATCH_FILES)
            return fail(error, "the patch names more than %d files", MAX_PATCH_FILES);
        if (paths && !evaluate_header(evaluation, name, paths, error))
            return false;
    }
    return files || fail(error, "the call's %s names no file", tool->subject);
}
