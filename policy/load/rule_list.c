#include "policy/load/rule_list.h"

#include "base/text.h"
#include "policy/core/verdict.h"
#include "policy/net/domain_set.h"
#include <string.h>

#define KEY_SIZE (HOST_TEXT_SIZE + 16)

bool rule_list_add(struct rule_list *list, struct arena *arena, struct rule rule)
{
    struct rule *items = arena_grow(arena, list->items, list->count, sizeof *items);
    if (!items)
        return false;
    items[list->count++] = rule;
    list->items = items;
    return true;
}

bool rule_list_append(struct rule_list *list, struct arena *arena, const struct rule_list *more)
{
    for (size_t i = 0; i < more->count; i++)
        if (!rule_list_add(list, arena, more->items[i]))
            return false;
    return true;
}

bool rule_list_has(const struct rule_list *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++)
        if (text_equal(list->items[i].text, text))
            return true;
    return false;
}

bool rule_list_note(struct rule_list *notes, struct arena *arena, struct origin origin,
                    const char *format, ...)
{
    if (notes->count > RULE_MAX_NOTES)
        return true;
    AUTO_BUFFER struct buffer note = {0};
    origin_describe(&origin, &note);
    buffer_add_text(&note, ": ");
    va_list list;
    va_start(list, format);
    buffer_vprintf(&note, notes->count < RULE_MAX_NOTES ? format : "and more from here on", list);
    va_end(list);
    const char *text = note.failed ? NULL : arena_text(arena, note.data);
    return text && rule_list_add(notes, arena, (struct rule){text, origin});
}

bool rule_warn_unenforced(struct policy *policy, struct origin origin, const char *format, ...)
{
    AUTO_BUFFER struct buffer text = {0};
    struct rule_list first = {0};
    va_list list;
    va_start(list, format);
    buffer_vprintf(&text, format, list);
    va_end(list);
    if (text.failed)
        return false;
    /* It is kept apart, since the list of warnings may be full. */
    if (!policy->unenforced) {
        if (!rule_list_note(&first, &policy->arena, origin, "%s", text.data))
            return false;
        policy->unenforced = first.items->text;
    }
    return rule_list_note(&policy->warnings, &policy->arena, origin, "%s", text.data);
}

bool rule_words_lead(const char *words, const char *text)
{
    size_t length = strlen(words) - (text_ends(words, " *") ? 2 : 0);
    return text_equal(words, "*") ||
           (strncmp(text, words, length) == 0 && (!text[length] || text[length] == ' '));
}

struct rule_set_entry {
    struct table_key key;
    struct rule *rule;
};

static bool is_plain_name(const char *text)
{
    size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789*-_.");
    return length && !text[length] && text[length - 1] != '.';
}

/* Returns the key by which entries are compared. It points into `text` or into `room`. */
static struct table_key key_of(const struct field *field, const char *text, char room[KEY_SIZE])
{
    struct domain_pattern pattern;
    struct error ignored;
    if (field->type == FIELD_VARIABLES)
        return (struct table_key){text, strcspn(text, "=")};
    if (!field_holds_hosts(field) || is_plain_name(text) ||
        !domain_pattern_parse(&pattern, text, &ignored))
        return (struct table_key){text, strlen(text)};
    const char *prefix = pattern.reach == DOMAIN_EXACT ? "" : pattern.host.text[0] ? "*." : "*";
    text_format(room, KEY_SIZE, pattern.port ? "%s%s %u" : "%s%s", prefix, pattern.host.text,
                (unsigned)pattern.port);
    return (struct table_key){room, strlen(room)};
}

/* Returns the member that equals `text`, adding it if needed. A new member's rule is NULL. Returns
 * NULL if memory runs out. */
static struct rule_set_entry *find_or_add(struct rule_set *set, const char *text)
{
    char room[KEY_SIZE];
    struct table_key key = key_of(set->field, text, room);
    struct rule_set_entry *member = table_find(&set->table, key.bytes, key.size);
    if (member)
        return member;
    member = arena_alloc(&set->arena, 1, sizeof *member);
    if (key.bytes == room)
        key.bytes = arena_text(&set->arena, room);
    if (!member || !key.bytes)
        return NULL;
    member->key = key;
    return table_add(&set->table, &member->key) ? member : NULL;
}

bool rule_set_init(struct rule_set *set, const struct field *field, const struct rule_list *list)
{
    *set = (struct rule_set){.field = field};
    for (size_t i = 0; i < list->count; i++) {
        struct rule_set_entry *member = find_or_add(set, list->items[i].text);
        if (!member)
            return false;
        member->rule = &list->items[i];
    }
    return true;
}

void rule_set_free(struct rule_set *set)
{
    table_free(&set->table);
    arena_free(&set->arena);
}

const struct rule *rule_set_find(const struct rule_set *set, const char *text)
{
    char room[KEY_SIZE];
    struct table_key key = key_of(set->field, text, room);
    const struct rule_set_entry *member = table_find(&set->table, key.bytes, key.size);
    return member ? member->rule : NULL;
}

void rule_list_filter(struct rule_list *list, const struct rule_set *set, bool keep_members)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if ((rule_set_find(set, list->items[i].text) != NULL) == keep_members)
            list->items[kept++] = list->items[i];
    list->count = kept;
}

/* The managed policy binds more firmly than `always`, and that more firmly than the rest. */
static unsigned firmness(const struct origin *origin)
{
    return origin_is_always(origin) ? 1 : origin->managed ? 2 : 0;
}

/* The file that a deny or an exception comes from sets its precedence, so the child's copy counts.
 */
static bool replaces(const struct field *field, const struct rule *later, const struct rule *first)
{
    bool ranked = (field->syntax == SYNTAX_PATH && field->effect <= FS_EXCEPT_WRITE) ||
                  (field->syntax == SYNTAX_VARIABLE_GLOB && field->managed != MANAGED_CEILING);
    /* A template's deny of a command spares harmless uses, and a file's does not. */
    bool stricter = text_equal(field->name, "command.deny") && origin_is_template(&first->origin) &&
                    !origin_is_template(&later->origin);
    return (field->type == FIELD_VARIABLES || ranked || stricter) &&
           firmness(&later->origin) >= firmness(&first->origin);
}

static bool drop_duplicates(struct rule_list *list, const struct field *field)
{
    AUTO_RULE_SET struct rule_set seen = {.field = field};
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        struct rule_set_entry *member = find_or_add(&seen, list->items[i].text);
        if (!member)
            return false;
        if (!member->rule)
            member->rule = &list->items[kept++];
        else if (!replaces(field, &list->items[i], member->rule))
            continue;
        else
            list->items[i].origin.repeated =
                member->rule->origin.repeated ||
                !text_equal(member->rule->origin.file, list->items[i].origin.file);
        *member->rule = list->items[i];
    }
    list->count = kept;
    return true;
}

bool rule_lists_unique(struct policy *policy)
{
    for (size_t i = 0; i < policy_field_count; i++) {
        const struct field *field = &policy_fields[i];
        if (field_is_list(field) && !(field->traits & TRAIT_NESTED) &&
            !drop_duplicates(field_slot(field, policy), field))
            return false;
    }
    return true;
}

void rule_list_print(const struct rule_list *notes, const char *indent, struct buffer *out)
{
    for (size_t i = 0; i < notes->count; i++)
        text_add_line(out, indent, notes->items[i].text);
}
