#include "policy/core/field.h"
#include "policy/load/templates.h"
#include "policy/tools/describe.h"

static const char *const type_names[] = {
    [FIELD_LIST] = "list",        [FIELD_NUMBERS] = "list of numbers",
    [FIELD_VARIABLES] = "object", [FIELD_SWITCH] = "switch",
    [FIELD_TRISTATE] = "boolean", [FIELD_TEXT] = "string",
    [FIELD_NUMBER] = "number",    [FIELD_SIZE] = "size",
};

static const char *const managed_names[] = {
    [MANAGED_IGNORED] = "ignored",  [MANAGED_DENIES] = "adds",        [MANAGED_CEILING] = "ceiling",
    [MANAGED_ON] = "true is final", [MANAGED_OFF] = "false is final", [MANAGED_FIXED] = "final",
    [MANAGED_FLOOR] = "floor",
};

static const char *type_name(const struct field *field)
{
    return field->syntax == SYNTAX_GIT_PUSH ? "object" : type_names[field->type];
}

static bool is_documented(const struct field *field)
{
    return !(field->traits & TRAIT_FLAG_ONLY);
}

void describe_markdown(struct buffer *out)
{
    bool in_table = false;
    buffer_add_text(out, "### Top level\n");
    for (const struct field *field = policy_fields; field < policy_fields + policy_field_count;
         field++) {
        if (field_has_members(field)) {
            buffer_printf(out, "\n### %s\n\n%s\n", field->name, field->help);
            in_table = false;
        } else if (is_documented(field)) {
            if (!in_table)
                buffer_add_text(out,
                                "\n| Field | Type | Meaning | If managed |\n|---|---|---|---|\n");
            in_table = true;
            buffer_printf(out, "| `%s` | %s | %s | %s |\n", field_key(field), type_name(field),
                          field->help, managed_names[field->managed]);
        }
    }
}

/* Text between backquotes becomes bold. */
static void add_roff(struct buffer *out, const char *text)
{
    bool bold = false;
    buffer_add_text(out, "\\&");
    for (; *text; text++) {
        if (*text == '`') {
            bold = !bold;
            buffer_add_text(out, bold ? "\\fB" : "\\fR");
        } else if (*text == '\\' || (bold && *text == '-')) {
            buffer_add_text(out, *text == '-' ? "\\-" : "\\e");
        } else {
            buffer_add_char(out, *text);
        }
    }
    buffer_add_char(out, '\n');
}

static void add_introduction(struct buffer *out)
{
    static const char *const parts[][2] = {
        {".SH NAME\nfence.jsonc \\- the policy of a picket sandbox\n.SH DESCRIPTION\n",
         "A policy is JSON, with comments and trailing commas. picket uses the nearest "
         "`fence.jsonc` "
         "or `fence.json` in the working directory or above it, or else the user's, "
         "`~/.config/fence/fence.jsonc`. With neither there is no network and no writing. "
         "`picket config show` prints the policy in force."},
        {".SH INHERITANCE\n",
         "`extends` names a template, a path relative to the file, or `@base`, the user's policy. "
         "A list names several, which are merged from left to right. "
         "Lists are appended. A switch is on if any file turns it on. For other fields the child "
         "wins, unless its value is empty or 0. `remove` has the shape of a policy, and drops "
         "inherited list entries and switches."},
        {".SH ALWAYS\n",
         "`always`, in the user's policy alone, has the shape of a policy and can only restrict. "
         "It "
         "holds under every template, settings file and project's policy. Its fields mean what "
         "they "
         "do in the managed policy, except that a stricter value than its own is kept."},
        {".SH MANAGED POLICY\n",
         "`" MANAGED_POLICY "` sets denies and limits that no other file or flag lifts. Each field "
         "below says what it means there. A ceiling may be lowered or narrowed."},
    };
    buffer_add_text(out, ".TH FENCE.JSONC 5 \"\" \"picket " PICKET_VERSION "\" \"File Formats\"\n");
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        buffer_add_text(out, parts[i][0]);
        add_roff(out, parts[i][1]);
    }
}

void describe_manual(struct buffer *out)
{
    add_introduction(out);
    buffer_add_text(out, ".SH FIELDS\n");
    for (const struct field *field = policy_fields; field < policy_fields + policy_field_count;
         field++) {
        if (!is_documented(field))
            continue;
        if (field_has_members(field))
            buffer_printf(out, ".SS %s\n", field->name);
        else
            buffer_printf(out, ".TP\n\\fB%s\\fR (%s; if managed: %s)\n", field_key(field),
                          type_name(field), managed_names[field->managed]);
        add_roff(out, field->help);
    }
    buffer_add_text(out, ".SH TEMPLATES\n");
    for (size_t i = 0; i < policy_template_count; i++) {
        buffer_printf(out, ".TP\n.B %s\n", policy_templates[i].name);
        add_roff(out, policy_templates[i].description);
    }
    buffer_add_text(out, ".SH SEE ALSO\n.BR picket (1)\n");
}
