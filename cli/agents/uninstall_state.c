#include "cli/agents/uninstall_state.h"

#include "base/digest.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include <string.h>
#include <unistd.h>

#define MAX_NOTE_BYTES ((size_t)1 << 20)

static bool find_note(const struct context *context, const char *path, char out[PATH_MAX])
{
    char digest[DIGEST_SIZE];
    digest_text(path, digest);
    return context->state[0] && text_format(out, PATH_MAX, "%s/hooks/%s", context->state, digest);
}

void uninstall_state_forget(const struct context *context, const char *path)
{
    char note[PATH_MAX];
    if (find_note(context, path, note))
        (void)unlink(note);
}

/* A note is "DIGEST HEAD TAIL\n", followed by the original's text between its first HEAD bytes and
 * its last TAIL bytes. DIGEST is that of the stripped text. */
static void add_difference(const char *original, const char *stripped, struct buffer *out)
{
    char digest[DIGEST_SIZE];
    size_t head = 0, tail = 0, old = strlen(original), new = strlen(stripped);
    while (head < old && original[head] == stripped[head])
        head++;
    while (head + tail < old &&
           head + tail < new &&original[old - tail - 1] == stripped[new - tail - 1])
        tail++;
    digest_text(stripped, digest);
    buffer_printf(out, "%s %zu %zu\n", digest, head, tail);
    buffer_add(out, original + head, old - head - tail);
}

void uninstall_state_note(const struct context *context, const char *path, const char *original,
                          const char *stripped)
{
    AUTO_BUFFER struct buffer text = {0};
    char note[PATH_MAX], folder[PATH_MAX];
    struct error error;
    uninstall_state_forget(context, path);
    if (!original || (*stripped && text_equal(original, stripped)))
        return;
    add_difference(original, stripped, &text);
    if (text.failed || !find_note(context, path, note) ||
        !path_join(folder, context->state, "hooks") || !file_make_folders(folder, 0700, &error) ||
        !file_replace(note, text.data, text.size, 0600, &error))
        uninstall_state_forget(context, path);
}

static bool take_number(const char **at, char after, uint64_t max, uint64_t *value)
{
    const char *end = strchr(*at, after);
    if (!end || !text_number(*at, (size_t)(end - *at), max, value))
        return false;
    *at = end + 1;
    return true;
}

bool uninstall_state_restore(const struct context *context, const char *path, struct buffer *text)
{
    AUTO_BUFFER struct buffer noted = {0};
    char note[PATH_MAX], digest[DIGEST_SIZE];
    struct error error;
    uint64_t head, tail;
    digest_text(buffer_text(text), digest);
    if (!find_note(context, path, note) || !file_read(note, MAX_NOTE_BYTES, &noted, &error) ||
        noted.size < DIGEST_SIZE || !text_starts(noted.data, digest))
        return false;
    const char *at = noted.data + DIGEST_SIZE;
    if (!take_number(&at, ' ', text->size, &head) ||
        !take_number(&at, '\n', text->size - head, &tail))
        return false;
    struct buffer restored = {0};
    buffer_add(&restored, buffer_text(text), (size_t)head);
    buffer_printf(&restored, "%s%s", at, buffer_text(text) + text->size - tail);
    buffer_free(text);
    *text = restored;
    return true;
}
