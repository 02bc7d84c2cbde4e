#include "policy/core/field_codec.h"

static void encode_origin(const struct origin *origin, struct buffer *out)
{
    buffer_add_string(out, origin->file);
    buffer_add_u32(out, origin->line);
    buffer_add_u32(out, origin->column);
    buffer_add_u8(out, origin->managed);
    buffer_add_u8(out, origin->repeated);
}

static void decode_origin(struct origin *origin, struct cursor *in)
{
    origin->file = cursor_string(in);
    origin->line = cursor_u32(in);
    origin->column = cursor_u32(in);
    origin->managed = cursor_u8(in);
    origin->repeated = cursor_u8(in);
}

void field_encode_rule(const struct rule *rule, struct buffer *out)
{
    buffer_add_string(out, rule->text);
    encode_origin(&rule->origin, out);
}

void field_decode_rule(struct rule *rule, struct cursor *in)
{
    rule->text = cursor_string(in);
    decode_origin(&rule->origin, in);
}

void field_encode_list(const struct rule_list *list, struct buffer *out)
{
    buffer_add_u32(out, (uint32_t)list->count);
    for (size_t i = 0; i < list->count; i++)
        field_encode_rule(&list->items[i], out);
}

/* The switch has no default, so that the compiler asks about a new type of field. */
void field_encode(const struct field *field, const void *value, struct buffer *out)
{
    const struct rule_list *list = value;
    const struct opt_bool *flag = value;
    const struct opt_u64 *number = value;
    switch (field->type) {
    case FIELD_LIST:
    case FIELD_NUMBERS:
    case FIELD_VARIABLES:
        field_encode_list(list, out);
        break;
    case FIELD_SWITCH:
    case FIELD_TRISTATE:
        buffer_add_u8(out, flag->on);
        buffer_add_u8(out, flag->set);
        encode_origin(&flag->origin, out);
        break;
    case FIELD_TEXT:
        field_encode_rule(value, out);
        break;
    case FIELD_NUMBER:
    case FIELD_SIZE:
        buffer_add_u64(out, number->value);
        encode_origin(&number->origin, out);
        break;
    case FIELD_SECTION:
    case FIELD_CLIENTS:
    case FIELD_SECRETS:
        break;
    }
}

void field_decode_list(struct rule_list *list, struct arena *arena, struct cursor *in)
{
    size_t count = cursor_u32(in);
    if (count && count <= in->left)
        list->items = arena_alloc(arena, count, sizeof *list->items);
    in->failed |= count && !list->items;
    for (; !in->failed && list->count < count; list->count++)
        field_decode_rule(&list->items[list->count], in);
}

void field_decode(const struct field *field, void *holder, struct arena *arena, struct cursor *in)
{
    void *slot = field_slot(field, holder);
    struct opt_bool *flag = slot;
    struct opt_u64 *number = slot;
    switch (field->type) {
    case FIELD_LIST:
    case FIELD_NUMBERS:
    case FIELD_VARIABLES:
        field_decode_list(slot, arena, in);
        break;
    case FIELD_SWITCH:
    case FIELD_TRISTATE:
        flag->on = cursor_u8(in);
        flag->set = cursor_u8(in);
        decode_origin(&flag->origin, in);
        break;
    case FIELD_TEXT:
        field_decode_rule(slot, in);
        break;
    case FIELD_NUMBER:
    case FIELD_SIZE:
        number->value = cursor_u64(in);
        decode_origin(&number->origin, in);
        break;
    case FIELD_SECTION:
    case FIELD_CLIENTS:
    case FIELD_SECRETS:
        break;
    }
}
