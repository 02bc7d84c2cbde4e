#include "cli/agents/yaml_tree.h"

#include "base/text.h"
#include "cli/agents/agent.h"
#include <yaml.h>

struct yaml_reader {
    yaml_parser_t parser;
    yaml_event_t event;
    const char *name, *text;
    size_t character, byte; /* the same position, in characters and in bytes */
    struct yaml_tree *tree;
    struct error *error;
};

/* Converts libyaml's position, in characters, to a byte offset. It walks from the previous
 * position, which is always near. */
static size_t offset_of(struct yaml_reader *reader, yaml_mark_t mark)
{
    const char *text = reader->text;
    for (; reader->character > mark.index; reader->character--)
        while ((text[--reader->byte] & 0xc0) == 0x80)
            continue;
    for (; reader->character < mark.index && text[reader->byte]; reader->character++)
        while ((text[++reader->byte] & 0xc0) == 0x80)
            continue;
    return reader->byte;
}

static bool advance(struct yaml_reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    yaml_event_delete(&reader->event);
    return yaml_parser_parse(&reader->parser, &reader->event) ||
           fail(reader->error, "%s:%zu:%zu: %s", reader->name, parser->problem_mark.line + 1,
                parser->problem_mark.column + 1,
                parser->problem ? parser->problem : "out of memory");
}

static bool describe(struct yaml_reader *reader, struct yaml_tree_node *node)
{
    const yaml_event_t *event = &reader->event;
    node->start = offset_of(reader, event->start_mark);
    node->end = offset_of(reader, event->end_mark);
    if (event->type == YAML_SEQUENCE_START_EVENT) {
        node->type = TREE_LIST;
        node->flow = event->data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE;
        node->labelled = event->data.sequence_start.anchor || event->data.sequence_start.tag;
    } else if (event->type == YAML_MAPPING_START_EVENT) {
        node->type = TREE_MAP;
        node->flow = event->data.mapping_start.style == YAML_FLOW_MAPPING_STYLE;
        node->labelled = event->data.mapping_start.anchor || event->data.mapping_start.tag;
    } else if (event->type == YAML_SCALAR_EVENT) {
        node->text = arena_text(&reader->tree->arena, (const char *)event->data.scalar.value);
        if (!node->text)
            return fail_memory(reader->error);
        bool null = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                    (!*node->text || agent_names_hold("~|null|Null|NULL", node->text));
        node->type = null ? TREE_NULL : TREE_SCALAR;
        node->labelled = event->data.scalar.anchor || event->data.scalar.tag;
    } else {
        node->type = TREE_ALIAS;
    }
    return true;
}

static bool read_node(struct yaml_reader *reader, struct yaml_tree_node **out, int depth);

static bool read_children(struct yaml_reader *reader, struct yaml_tree_node *node, int depth)
{
    for (struct yaml_tree_node **link = &node->first; advance(reader); link = &(*link)->next) {
        struct yaml_tree_node *key = NULL;
        if (reader->event.type == YAML_SEQUENCE_END_EVENT ||
            reader->event.type == YAML_MAPPING_END_EVENT) {
            node->end = node->flow ? offset_of(reader, reader->event.end_mark) : node->end;
            return true;
        }
        if (node->type == TREE_MAP && !(read_node(reader, &key, depth) && advance(reader)))
            return false;
        if (!read_node(reader, link, depth))
            return false;
        (*link)->key = key;
        node->end = (*link)->end;
    }
    return false;
}

/* Reads the node that starts at the current event. */
static bool read_node(struct yaml_reader *reader, struct yaml_tree_node **out, int depth)
{
    if (depth > YAML_TREE_MAX_DEPTH)
        return fail(reader->error, "%s:%zu: nested more than %d deep", reader->name,
                    reader->event.start_mark.line + 1, YAML_TREE_MAX_DEPTH);
    *out = arena_alloc(&reader->tree->arena, 1, sizeof **out);
    if (!*out)
        return fail_memory(reader->error);
    return describe(reader, *out) &&
           ((*out)->type < TREE_LIST || read_children(reader, *out, depth + 1));
}

static bool read_stream(struct yaml_reader *reader)
{
    if (!advance(reader)) /* the start of the stream */
        return false;
    if (!advance(reader))
        return false;
    if (reader->event.type == YAML_STREAM_END_EVENT)
        return true;
    if (!advance(reader) || !read_node(reader, &reader->tree->root, 0) || !advance(reader))
        return false;
    reader->tree->end = offset_of(reader, reader->event.start_mark);
    return advance(reader) && (reader->event.type == YAML_STREAM_END_EVENT ||
                               fail(reader->error, "%s holds several documents", reader->name));
}

bool yaml_tree_parse(struct yaml_tree *tree, const char *name, const struct buffer *text,
                     struct error *error)
{
    struct yaml_reader reader = {
        .name = name, .text = buffer_text(text), .tree = tree, .error = error};
    yaml_tree_free(tree);
    tree->end = text->size;
    if (text->size > YAML_TREE_MAX_BYTES)
        return fail(error, "%s is larger than %zu bytes", name, YAML_TREE_MAX_BYTES);
    if (!yaml_parser_initialize(&reader.parser))
        return fail_memory(error);
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)reader.text, text->size);
    bool parsed = read_stream(&reader);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    return parsed;
}

void yaml_tree_free(struct yaml_tree *tree)
{
    arena_free(&tree->arena);
    *tree = (struct yaml_tree){0};
}

const struct yaml_tree_node *yaml_tree_member(const struct yaml_tree_node *map, const char *key)
{
    const struct yaml_tree_node *found = NULL;
    for (const struct yaml_tree_node *node = map ? map->first : NULL; node; node = node->next)
        if (node->key && text_equal(node->key->text, key))
            found = node;
    return found;
}
