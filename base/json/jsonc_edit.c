#include "base/json/jsonc_edit.h"

#include "base/text.h"
#include <string.h>

/* A range of byte offsets in the document's text. */
struct text_range {
    size_t start, end;
};

struct splice {
    struct text_range old;
    const char *text;
};

struct style {
    const char *text;
    const char *newline;      /* NULL to stay on one line */
    struct text_range indent; /* of the line on which the value starts */
    struct text_range step;   /* one level; if empty, two spaces */
};

static bool is_break(char c)
{
    return c == '\n' || c == '\r';
}

static size_t before_space(const char *text, size_t at)
{
    while (at && (text[at - 1] == ' ' || text[at - 1] == '\t' || is_break(text[at - 1])))
        at--;
    return at;
}

static bool has_break(const char *text, size_t start, size_t end)
{
    return strcspn(text + start, "\r\n") < end - start;
}

static struct text_range indent_at(const char *text, size_t at)
{
    while (at && !is_break(text[at - 1]))
        at--;
    return (struct text_range){at, at + strspn(text + at, " \t")};
}

static const char *newline_of(const char *text)
{
    const char *first = text + strcspn(text, "\r\n");
    return *first != '\r' ? "\n" : first[1] == '\n' ? "\r\n" : "\r";
}

static struct style style_at(const struct jsonc *document, size_t offset, bool one_line)
{
    const char *text = buffer_text(&document->text);
    const struct jsonc_node *first = document->root->first;
    struct style style = {text, one_line ? NULL : newline_of(text), indent_at(text, offset)};
    if (first && first->key_at.line != document->root->at.line)
        style.step = indent_at(text, first->key_at.offset);
    return style;
}

static void add_span(struct buffer *out, const char *text, struct text_range span)
{
    buffer_add(out, text + span.start, span.end - span.start);
}

static void add_line(struct buffer *out, const struct style *style, int depth)
{
    buffer_add_text(out, style->newline);
    add_span(out, style->text, style->indent);
    for (; depth; depth--) {
        if (style->step.end > style->step.start)
            add_span(out, style->text, style->step);
        else
            buffer_add_text(out, "  ");
    }
}

static void add_key(struct buffer *out, const char *key)
{
    if (key) {
        text_add_json(out, key);
        buffer_add_text(out, ": ");
    }
}

/* A list of scalars stays on one line. */
static void add_node(struct buffer *out, const struct jsonc_node *node, const struct style *style,
                     int depth)
{
    if (node->text) {
        (node->type == JSONC_STRING ? text_add_json : buffer_add_text)(out, node->text);
        return;
    }
    bool object = node->type == JSONC_OBJECT;
    bool lines = style->newline && node->first && (object || !node->first->text);
    buffer_add_char(out, object ? '{' : '[');
    for (const struct jsonc_node *child = node->first; child; child = child->next) {
        if (lines)
            add_line(out, style, depth + 1);
        add_key(out, child->key);
        add_node(out, child, style, depth + 1);
        if (child->next)
            buffer_add_text(out, lines ? "," : ", ");
    }
    if (lines)
        add_line(out, style, depth);
    buffer_add_char(out, object ? '}' : ']');
}

static bool add_value(struct buffer *out, const char *value, const struct style *style, int depth,
                      struct error *error)
{
    AUTO_JSONC struct jsonc parsed = {0};
    if (!jsonc_parse(&parsed, "the new value", value, strlen(value), error))
        return false;
    if (!parsed.root)
        return fail(error, "the new value is empty");
    add_node(out, parsed.root, style, depth);
    return !out->failed || fail_memory(error);
}

/* Applies the splices, which must be in order and must not overlap, and parses the result. */
static bool apply(struct jsonc *document, const struct splice *splices, size_t count,
                  struct error *error)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_JSONC struct jsonc changed = {0};
    size_t at = 0;
    for (size_t i = 0; i < count; at = splices[i++].old.end) {
        add_span(&text, buffer_text(&document->text),
                 (struct text_range){at, splices[i].old.start});
        buffer_add_text(&text, splices[i].text);
    }
    add_span(&text, buffer_text(&document->text), (struct text_range){at, document->text.size});
    if (text.failed)
        return fail_memory(error);
    if (!jsonc_parse(&changed, document->name, text.data, text.size, error))
        return false;
    struct jsonc old = *document;
    *document = changed;
    document->encoding = old.encoding;
    changed = old;
    return true;
}

/* If the document has no root, adds an empty object after its comments. */
static bool ensure_root(struct jsonc *document, struct error *error)
{
    const char *text = buffer_text(&document->text), *newline = newline_of(text);
    size_t end = document->text.size;
    char root[8];
    if (document->root)
        return true;
    text_format(root, sizeof root, "%s{}%s", end && !is_break(text[end - 1]) ? newline : "",
                newline);
    return apply(document, &(struct splice){{end, end}, root}, 1, error);
}

/* Returns the child before `node`, or the last child if `node` is NULL. */
static const struct jsonc_node *child_before(const struct jsonc_node *container,
                                             const struct jsonc_node *node)
{
    const struct jsonc_node *before = NULL;
    for (const struct jsonc_node *child = container->first; child != node; child = child->next)
        before = child;
    return before;
}

/* A new child gets a line of its own if the closing bracket has one. It also does if the container
 * is empty and the child is a member or a container, unless it is nested in a one-line document. */
static bool wants_lines(const struct jsonc *document, const struct jsonc_node *container,
                        const char *key, const char *value)
{
    const char *text = document->text.data;
    const struct jsonc_node *root = document->root;
    if (has_break(text, before_space(text, container->end - 1), container->end))
        return true;
    return !container->first && (key || *value == '{' || *value == '[') &&
           (container == root || has_break(text, root->at.offset, root->end));
}

bool jsonc_insert(struct jsonc *document, const struct jsonc_node *container, const char *key,
                  const char *value, struct error *error)
{
    AUTO_BUFFER struct buffer item = {0};
    const char *text = document->text.data;
    const struct jsonc_node *last = child_before(container, NULL);
    size_t close = container->end - 1, at = before_space(text, close);
    bool lines = wants_lines(document, container, key, value);
    bool aligned = last && last->key_at.line != container->at.line;
    struct style style =
        style_at(document, aligned ? last->key_at.offset : container->at.offset, !lines);
    if (container->type != (key ? JSONC_OBJECT : JSONC_ARRAY))
        return fail(error, "%s: can't add this to %s", document->name,
                    jsonc_type_name(container->type));
    if (lines)
        add_line(&item, &style, !aligned);
    else if (last)
        buffer_add_char(&item, ' ');
    add_key(&item, key);
    if (!add_value(&item, value, &style, !aligned, error))
        return false;
    if (last && last->comma)
        buffer_add_char(&item, ',');
    bool closes = lines && !has_break(text, at, close);
    if (closes)
        add_line(&item, &style, 0);
    size_t comma = last ? last->end : at;
    struct splice splices[] = {
        {{comma, comma}, last && !last->comma ? "," : ""},
        {{at, closes ? close : at}, item.data},
    };
    return item.failed ? fail_memory(error) : apply(document, splices, COUNT_OF(splices), error);
}

static bool replace_value(struct jsonc *document, const struct jsonc_node *node, const char *value,
                          struct error *error)
{
    AUTO_BUFFER struct buffer item = {0};
    bool one_line = !has_break(document->text.data, document->root->at.offset, document->root->end);
    struct style style = style_at(document, node->key_at.offset, one_line);
    return add_value(&item, value, &style, 0, error) &&
           apply(document, &(struct splice){{node->at.offset, node->end}, item.data}, 1, error);
}

/* A child is normally deleted with the white space before it. If more follows on its line, and the
 * child either starts that line or is the first of several, the space after it is deleted instead.
 * That keeps the line break before it, which may end a // comment. */
static struct text_range span_to_delete(const char *text, const struct jsonc_node *container,
                                        const struct jsonc_node *node, size_t end)
{
    size_t start = before_space(text, node->key_at.offset);
    size_t after = end + strspn(text + end, " \t"), close = container->end - 1;
    if (start == container->at.offset + 1 && before_space(text, close) == end)
        return (struct text_range){start, close};
    bool own_line = has_break(text, start, node->key_at.offset);
    if (!is_break(text[after]) && (own_line || (node == container->first && node->next)))
        return (struct text_range){node->key_at.offset, after};
    return (struct text_range){start, end};
}

bool jsonc_delete(struct jsonc *document, const struct jsonc_node *container,
                  const struct jsonc_node *node, struct error *error)
{
    const char *text = document->text.data;
    const struct jsonc_node *before = child_before(container, node);
    bool comma_follows = node->comma && before_space(text, node->comma) == node->end;
    struct splice splices[2];
    size_t count = 0;
    if (!node->comma && before)
        splices[count++] = (struct splice){{before->comma, before->comma + 1}, ""};
    size_t end = comma_follows ? node->comma + 1 : node->end;
    splices[count++] = (struct splice){span_to_delete(text, container, node, end), ""};
    if (node->comma && !comma_follows)
        splices[count++] = (struct splice){{node->comma, node->comma + 1}, ""};
    return apply(document, splices, count, error);
}

/* Wraps the value in an object for each key. */
static void add_nested(struct buffer *out, const char *const *keys, const char *value, bool in_list)
{
    if (!*keys) {
        buffer_printf(out, in_list ? "[%s]" : "%s", value);
        return;
    }
    buffer_add_char(out, '{');
    add_key(out, *keys);
    add_nested(out, keys + 1, value, in_list);
    buffer_add_char(out, '}');
}

static bool put(struct jsonc *document, const char *const *keys, jsonc_finder *find,
                const char *value, bool in_list, struct error *error)
{
    AUTO_BUFFER struct buffer nested = {0};
    if (!ensure_root(document, error))
        return false;
    const struct jsonc_node *node = document->root;
    for (; *keys && find(node, *keys); keys++)
        node = find(node, *keys);
    bool replacing = node->type == JSONC_NULL || (!*keys && !in_list);
    enum jsonc_type wanted = *keys ? JSONC_OBJECT : JSONC_ARRAY;
    if (!replacing && node->type != wanted) {
        error_set(error, "expected %s, not %s", jsonc_type_name(wanted),
                  jsonc_type_name(node->type));
        return jsonc_fail_at(document, node->at, error);
    }
    if (!replacing && !*keys)
        return jsonc_insert(document, node, NULL, value, error);
    add_nested(&nested, replacing ? keys : keys + 1, value, in_list);
    if (nested.failed)
        return fail_memory(error);
    return replacing ? replace_value(document, node, buffer_text(&nested), error)
                     : jsonc_insert(document, node, *keys, buffer_text(&nested), error);
}

bool jsonc_append(struct jsonc *document, const char *const *keys, jsonc_finder *find,
                  const char *element, struct error *error)
{
    return put(document, keys, find, element, true, error);
}

bool jsonc_set(struct jsonc *document, const char *const *keys, jsonc_finder *find,
               const char *value, struct error *error)
{
    return put(document, keys, find, value, false, error);
}

void jsonc_encode(const struct jsonc *document, struct buffer *out)
{
    encoding_encode(buffer_text(&document->text), document->text.size, document->encoding, out);
}
