/* Whatever parses can be edited without loss, and whatever loads as a policy reads back the same.
 */
#include "base/json/jsonc_edit.h"
#include "base/text.h"
#include "policy/load/merge.h"
#include "policy/tools/show.h"
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
    if (!condition)
        abort();
}

static bool show(const struct jsonc *document, struct buffer *out)
{
    static const char *const no_variables[] = {NULL};
    static const struct context context = {.cwd = "/nonexistent", .environment = no_variables};
    struct policy policy = {0};
    struct error error;
    bool loaded =
        merge_document(&(struct merge){&policy, document, {.file = "f"}, &error, &context});
    if (loaded)
        show_policy(&policy, out);
    arena_free(&policy.arena);
    return loaded;
}

static void check_policy(const struct jsonc *document)
{
    AUTO_BUFFER struct buffer first = {0};
    AUTO_BUFFER struct buffer second = {0};
    AUTO_JSONC struct jsonc shown = {0};
    struct error error;
    if (!show(document, &first))
        return;
    require(jsonc_parse(&shown, "f", first.data, first.size, &error));
    require(show(&shown, &second) && text_equal(first.data, second.data));
}

static void check_edits(struct jsonc *document)
{
    struct error error;
    uint32_t count = document->root->count;
    const char *key = document->root->type == JSONC_OBJECT ? "\x01new" : NULL;
    if (document->root->text || (key && jsonc_member(document->root, key)))
        return;
    require(jsonc_insert(document, document->root, key, "{\"a\": [1]}", &error));
    require(document->root->count == count + 1);
    for (int i = 0; i < 2 && document->root->count; i++) {
        const struct jsonc_node *first = document->root->first;
        count = document->root->count;
        require(jsonc_delete(document, document->root, first->next ? first->next : first, &error));
        require(document->root->count == count - 1);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_JSONC struct jsonc document = {0};
    AUTO_BUFFER struct buffer encoded = {0};
    struct error error;
    if (!jsonc_parse(&document, "f", data, size, &error)) {
        /* Only the scanner and the decoder refuse: json-c takes all that they pass. */
        require(text_starts(error.text, "f: it has ") || !text_starts(error.text, "f: "));
        return 0;
    }
    jsonc_encode(&document, &encoded);
    require(encoded.size == size && (!size || memcmp(encoded.data, data, size) == 0));
    check_policy(&document);
    if (document.root)
        check_edits(&document);
    return 0;
}
