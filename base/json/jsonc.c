#include "base/json/jsonc.h"

#include "base/file.h"
#include "base/json/jsonc_scan.h"
#include "base/text.h"
#include <json.h>
#include <string.h>
#include <strings.h>

/* Copies json-c's keys and strings into the scanner's tree. */
struct filler {
    struct jsonc *document;
    struct json_tokener *tokener;
    const char *plain;
    struct error *error;
};

static bool key_is(struct filler *filler, const struct jsonc_node *member, const char *key,
                   struct json_object **decoded)
{
    json_object_put(*decoded);
    json_tokener_reset(filler->tokener);
    *decoded = json_tokener_parse_ex(filler->tokener, filler->plain + member->key_at.offset,
                                     (int)(member->at.offset - member->key_at.offset));
    return key && text_equal(json_object_get_string(*decoded), key);
}

/* Reports the first duplicate key. json-c keeps each key once, in the order of first appearance, so
 * the first member whose key differs from json-c's at the same position is a duplicate. */
static bool refuse_duplicate(struct filler *filler, const struct jsonc_node *object,
                             struct json_object *value)
{
    const struct jsonc_node *member = object->first;
    struct json_object *key = NULL;
    struct lh_entry *entry = json_object_get_object(value)->head;
    json_tokener_set_flags(filler->tokener, 0);
    while (key_is(filler, member, entry ? lh_entry_k(entry) : NULL, &key) && entry &&
           member->next) {
        member = member->next;
        entry = entry->next;
    }
    error_set(filler->error, "duplicate key \"%.100s\"; merge the two into one",
              key ? json_object_get_string(key) : "");
    json_object_put(key);
    return jsonc_fail_at(filler->document, member->key_at, filler->error);
}

static bool fill(struct filler *filler, struct jsonc_node *node, struct json_object *value);

static bool fill_object(struct filler *filler, struct jsonc_node *node, struct json_object *value)
{
    if (!json_object_is_type(value, json_type_object))
        return fail_memory(filler->error);
    if ((uint32_t)json_object_object_length(value) != node->count)
        return refuse_duplicate(filler, node, value);
    struct lh_entry *entry = json_object_get_object(value)->head;
    for (struct jsonc_node *member = node->first; member; member = member->next) {
        member->key = arena_text(&filler->document->arena, lh_entry_k(entry));
        if (!member->key)
            return fail_memory(filler->error);
        if (!fill(filler, member, lh_entry_v(entry)))
            return false;
        entry = entry->next;
    }
    return true;
}

static bool fill_array(struct filler *filler, struct jsonc_node *node, struct json_object *value)
{
    size_t index = 0;
    if (!json_object_is_type(value, json_type_array))
        return fail_memory(filler->error);
    for (struct jsonc_node *element = node->first; element; element = element->next)
        if (!fill(filler, element, json_object_array_get_idx(value, index++)))
            return false;
    return true;
}

static bool fill(struct filler *filler, struct jsonc_node *node, struct json_object *value)
{
    struct arena *arena = &filler->document->arena;
    if (node->type == JSONC_OBJECT)
        return fill_object(filler, node, value);
    if (node->type == JSONC_ARRAY)
        return fill_array(filler, node, value);
    if (node->type != JSONC_STRING)
        node->text =
            arena_text_n(arena, filler->plain + node->at.offset, node->end - node->at.offset);
    else if (value)
        node->text = arena_text(arena, json_object_get_string(value));
    return node->text || fail_memory(filler->error);
}

static bool parse_plain(struct jsonc *document, const char *plain, struct error *error)
{
    struct filler filler = {document, json_tokener_new_ex(JSONC_MAX_DEPTH + 1), plain, error};
    if (!filler.tokener)
        return fail_memory(error);
    json_tokener_set_flags(filler.tokener, JSON_TOKENER_STRICT);
    struct json_object *value =
        json_tokener_parse_ex(filler.tokener, plain, (int)document->text.size + 1);
    enum json_tokener_error result = json_tokener_get_error(filler.tokener);
    bool parsed = result == json_tokener_success
                      ? fill(&filler, document->root, value)
                      : fail(error, "%s: %s", document->name, json_tokener_error_desc(result));
    json_object_put(value);
    json_tokener_free(filler.tokener);
    return parsed;
}

static bool parse(struct jsonc *document, const void *bytes, size_t size, struct error *error)
{
    if (size > JSONC_MAX_BYTES)
        return fail(error, "%s is larger than the limit of %zu bytes", document->name,
                    JSONC_MAX_BYTES);
    if (!encoding_decode(bytes, size, &document->encoding, &document->text, error))
        return fail_within(error, "%s", document->name);
    AUTO_FREE char *plain = malloc(document->text.size + 1);
    if (!plain)
        return fail_memory(error);
    memcpy(plain, buffer_text(&document->text), document->text.size + 1);
    return jsonc_scan(document, plain, error) &&
           (!document->root || parse_plain(document, plain, error));
}

bool jsonc_parse(struct jsonc *document, const char *name, const void *bytes, size_t size,
                 struct error *error)
{
    *document = (struct jsonc){0};
    document->name = arena_text(&document->arena, name);
    if (!document->name)
        return fail_memory(error);
    if (parse(document, bytes, size, error))
        return true;
    document->root = NULL;
    return false;
}

bool jsonc_read(struct jsonc *document, const char *path, struct error *error)
{
    AUTO_BUFFER struct buffer bytes = {0};
    *document = (struct jsonc){0};
    return file_read(path, JSONC_MAX_BYTES, &bytes, error) &&
           jsonc_parse(document, path, bytes.data, bytes.size, error);
}

void jsonc_free(struct jsonc *document)
{
    buffer_free(&document->text);
    arena_free(&document->arena);
    *document = (struct jsonc){0};
}

static const struct jsonc_node *find(const struct jsonc_node *object, const char *key,
                                     int (*compare)(const char *, const char *))
{
    if (!object || object->type != JSONC_OBJECT)
        return NULL;
    const struct jsonc_node *member = object->first;
    while (member && compare(member->key, key) != 0)
        member = member->next;
    return member;
}

const struct jsonc_node *jsonc_member(const struct jsonc_node *object, const char *key)
{
    return find(object, key, strcmp);
}

const char *jsonc_member_text(const struct jsonc_node *object, const char *key)
{
    const struct jsonc_node *member = jsonc_member(object, key);
    return member && member->text ? member->text : "";
}

const struct jsonc_node *jsonc_member_any_case(const struct jsonc_node *object, const char *key)
{
    return find(object, key, strcasecmp);
}

const char *jsonc_string(const struct jsonc_node *node)
{
    return node && node->type == JSONC_STRING ? node->text : NULL;
}

bool jsonc_is_true(const struct jsonc_node *node)
{
    return node && node->type == JSONC_BOOLEAN && node->text[0] == 't';
}

const char *jsonc_type_name(enum jsonc_type type)
{
    static const char *const names[] = {
        [JSONC_NULL] = "null",       [JSONC_BOOLEAN] = "a boolean", [JSONC_NUMBER] = "a number",
        [JSONC_STRING] = "a string", [JSONC_ARRAY] = "a list",      [JSONC_OBJECT] = "an object",
    };
    return names[type];
}
