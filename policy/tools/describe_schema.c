#include "base/text.h"
#include "policy/core/field.h"
#include "policy/load/templates.h"
#include "policy/tools/describe.h"
#include <inttypes.h>
#include <string.h>

static void add_choices(const struct field *field, struct buffer *out)
{
    buffer_add_text(out, ", \"enum\": [\"");
    for (const char *c = field->choices; *c; c++) {
        if (*c == '|')
            buffer_add_text(out, "\", \"");
        else
            buffer_add_char(out, *c);
    }
    buffer_add_text(out, "\", \"\", null]");
}

static void add_type(const struct field *field, struct buffer *out)
{
    static const char *const types[] = {
        [FIELD_LIST] = "[\"array\", \"null\"], \"items\": {\"type\": \"string\", \"minLength\": 1}",
        [FIELD_NUMBERS] = "[\"array\", \"null\"]",
        [FIELD_VARIABLES] =
            "[\"object\", \"null\"], \"additionalProperties\": {\"type\": \"string\"}",
        [FIELD_SWITCH] = "[\"boolean\", \"null\"]",
        [FIELD_TRISTATE] = "[\"boolean\", \"null\"]",
        [FIELD_TEXT] = "[\"string\", \"null\"]",
        [FIELD_NUMBER] = "[\"integer\", \"null\"]",
        [FIELD_SIZE] = ("[\"string\", \"integer\", \"null\"], \"minimum\": 0, \"pattern\": "
                        "\"^([0-9]+ *[Bb]?|[0-9]+([.][0-9]{1,3})? *[KMGTkmgt]i?[Bb]?)?$\""),
    };
    if (field->syntax == SYNTAX_EXPOSED_PORT)
        buffer_add_text(out, "\"type\": [\"array\", \"null\"], \"items\": {\"type\": [\"string\", "
                             "\"integer\"], \"minLength\": 1, \"minimum\": 1, \"maximum\": 65535}");
    else if (field->syntax == SYNTAX_GIT_PUSH)
        buffer_add_text(out,
                        "\"type\": [\"object\", \"null\"], \"additionalProperties\": {\"type\": "
                        "\"array\", \"minItems\": 1, \"items\": {\"type\": \"string\"}}");
    else
        buffer_printf(out, "\"type\": %s", types[field->type]);
    if (field->type == FIELD_NUMBERS)
        buffer_printf(
            out, ", \"items\": {\"type\": \"integer\", \"minimum\": 1, \"maximum\": %" PRIu64 "}",
            field->most);
    if (field->type == FIELD_NUMBER)
        buffer_printf(out, ", \"minimum\": 0, \"maximum\": %" PRIu64, field->most);
    if (field->choices)
        add_choices(field, out);
}

static bool is_removable(const struct field *field)
{
    if (field->type != FIELD_SECTION)
        return field_is_list(field) || field->type == FIELD_SWITCH || field->type == FIELD_SECRETS;
    const struct field *member = field_next(field, NULL);
    while (member && !is_removable(member))
        member = field_next(field, member);
    return member != NULL;
}

static bool can_restrict(const struct field *field)
{
    if (field->type != FIELD_SECTION)
        return field->managed != MANAGED_IGNORED;
    const struct field *member = field_next(field, NULL);
    while (member && !can_restrict(member))
        member = field_next(field, member);
    return member != NULL;
}

static void open_object(struct buffer *out)
{
    buffer_add_text(out, "\"type\": [\"object\", \"null\"], \"additionalProperties\": false, "
                         "\"properties\": {");
}

static void add_properties(const struct field *section, bool (*wanted)(const struct field *field),
                           int depth, struct buffer *out)
{
    const char *separator = "";
    for (const struct field *field = NULL; (field = field_next(section, field));) {
        if (wanted && !wanted(field))
            continue;
        buffer_printf(out, "%s\n%*s\"%s\": {\"description\": ", separator, depth * 2, "",
                      field_key(field));
        text_add_json(out, field->help);
        buffer_add_text(out, ", ");
        if (field->type == FIELD_SECTION) {
            open_object(out);
            add_properties(field, wanted, depth + 1, out);
        } else if (field->type == FIELD_CLIENTS) {
            buffer_add_text(
                out, "\"type\": [\"array\", \"null\"], \"items\": {\"required\": [\"name\"], ");
            open_object(out);
            add_properties(field, wanted, depth + 1, out);
            buffer_add_char(out, '}');
        } else if (field->type == FIELD_SECRETS && wanted == is_removable) {
            add_type(&(struct field){.type = FIELD_LIST}, out);
        } else if (field->type == FIELD_SECRETS) {
            buffer_add_text(out, "\"type\": [\"object\", \"null\"], "
                                 "\"additionalProperties\": {\"required\": [\"hosts\"], ");
            open_object(out);
            add_properties(field, wanted, depth + 1, out);
            buffer_add_char(out, '}');
        } else {
            add_type(field, out);
        }
        buffer_add_char(out, '}');
        separator = ",";
    }
    buffer_printf(out, "\n%*s}", (depth - 1) * 2, "");
}

void describe_schema(struct buffer *out)
{
    buffer_add_text(
        out, "{\n  \"$schema\": \"http://json-schema.org/draft-07/schema#\",\n"
             "  \"title\": \"picket policy\",\n"
             "  \"allowComments\": true,\n  \"allowTrailingCommas\": true,\n"
             "  \"type\": \"object\",\n  \"additionalProperties\": false,\n"
             "  \"properties\": {\n"
             "    \"$schema\": {\"description\": \"Ignored.\"},\n"
             "    \"extends\": {\"description\": \"A template, a path, or @base for the "
             "user's policy; or a list of them.\", \"type\": [\"string\", \"array\", \"null\"], "
             "\"items\": {\"type\": \"string\", \"minLength\": 1}, \"examples\": [\"@base\"");
    for (size_t i = 0; i < policy_template_count; i++)
        buffer_printf(out, ", \"%s\"", policy_templates[i].name);
    buffer_printf(out, "], \"maxItems\": %d},", POLICY_MAX_PARENTS);
    buffer_add_text(out, "\n    \"remove\": {\"description\": \"Inherited list entries and "
                         "switches to drop.\", ");
    open_object(out);
    add_properties(NULL, is_removable, 3, out);
    buffer_add_text(out, "},\n    \"always\": {\"description\": \"In the user's policy alone: "
                         "denies and limits that hold under every other policy.\", ");
    open_object(out);
    add_properties(NULL, can_restrict, 3, out);
    buffer_add_text(out, "},");
    add_properties(NULL, NULL, 2, out);
    buffer_add_text(out, "\n}\n");
}
