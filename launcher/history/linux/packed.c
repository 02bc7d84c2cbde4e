#include "launcher/history/linux/packed.h"

#include "base/path.h"

/* A state starts with a mask. It has a bit for each field whose difference follows. */
#define STATE_FIELDS 10
#define EMPTY_STATE 0
#define NOT_EMPTY (1U << STATE_FIELDS)

#define VARINT_BITS 7
#define VARINT_MORE 0x80
#define VARINT_MAX_SIZE 10

static void add_varint(struct buffer *out, uint64_t value)
{
    uint8_t bytes[VARINT_MAX_SIZE];
    size_t size = 0;
    for (; value >= VARINT_MORE; value >>= VARINT_BITS)
        bytes[size++] = (uint8_t)(value | VARINT_MORE);
    bytes[size++] = (uint8_t)value;
    buffer_add(out, bytes, size);
}

static uint64_t take_varint(const char **at)
{
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += VARINT_BITS) {
        uint64_t byte = (uint8_t) * *at;
        ++*at;
        value |= byte % VARINT_MORE << shift;
        if (byte < VARINT_MORE)
            return value;
    }
}

/* Zigzag encoding keeps a small negative difference small. */
static uint64_t to_zigzag(uint64_t difference)
{
    return difference << 1 ^ -(difference >> 63);
}

static uint64_t from_zigzag(uint64_t value)
{
    return value >> 1 ^ -(value & 1);
}

struct state_fields {
    uint64_t of[STATE_FIELDS];
};

static struct state_fields fields_of(const struct file_state *state)
{
    return (struct state_fields){{state->mode, state->group, state->links, state->size,
                                  (uint64_t)state->modified.tv_sec,
                                  (uint64_t)state->modified.tv_nsec, state->id.device,
                                  state->id.inode, state->id.born, state->digest}};
}

static struct file_state state_of(const struct state_fields *fields)
{
    const uint64_t *of = fields->of;
    return (struct file_state){.mode = (uint32_t)of[0],
                               .group = (uint32_t)of[1],
                               .links = (uint32_t)of[2],
                               .size = of[3],
                               .modified = {(time_t)of[4], (long)of[5]},
                               .id = {of[6], of[7], of[8]},
                               .digest = of[9]};
}

void packed_add_state(struct buffer *out, const struct file_state *state,
                      const struct file_state *like)
{
    if (!state->mode) {
        add_varint(out, EMPTY_STATE);
        return;
    }
    const struct state_fields own = fields_of(state), other = fields_of(like);
    unsigned mask = NOT_EMPTY;
    for (unsigned i = 0; i < STATE_FIELDS; i++)
        if (own.of[i] != other.of[i])
            mask |= 1U << i;
    add_varint(out, mask);
    for (unsigned i = 0; i < STATE_FIELDS; i++)
        if (mask & 1U << i)
            add_varint(out, to_zigzag(own.of[i] - other.of[i]));
}

struct file_state packed_take_state(const char **at, const struct file_state *like)
{
    uint64_t mask = take_varint(at);
    if (mask == EMPTY_STATE)
        return (struct file_state){0};
    struct state_fields fields = fields_of(like);
    for (unsigned i = 0; i < STATE_FIELDS; i++)
        if (mask & 1U << i)
            fields.of[i] += from_zigzag(take_varint(at));
    return state_of(&fields);
}

/* An outcome is: the distance back to its folder; its name and a null byte; the states before and
 * after; its flags; and the size of its extra bytes, then those and a null byte if there are any. A
 * folder ends in a slash and a null byte. A path too long for PATH_MAX is all name. */

static void share_folder(struct packed_outcomes *packed, const char *folder, size_t length)
{
    struct buffer *bytes = &packed->bytes;
    const char *last = buffer_text(bytes) + packed->folder;
    if (bytes->size && strncmp(last, folder, length) == 0 && !last[length])
        return;
    packed->folder = (uint32_t)bytes->size;
    buffer_add(bytes, folder, length);
    buffer_add_char(bytes, '\0');
}

static const struct file_state *like_for_after(const struct packed_outcomes *packed,
                                               const struct file_state *before)
{
    return before->mode ? before : &packed->first;
}

bool packed_add(struct packed_outcomes *packed, const struct outcome *outcome, uint32_t *place)
{
    const struct journal_record *record = &outcome->record;
    const char *name = strlen(record->path) < PATH_MAX ? path_base(record->path) : record->path;
    struct buffer *bytes = &packed->bytes;
    bytes->limit = PACKED_MAX_SIZE;
    if (!packed->first.mode)
        packed->first = record->before.mode ? record->before : outcome->after;
    share_folder(packed, record->path, (size_t)(name - record->path));
    *place = (uint32_t)bytes->size;
    add_varint(bytes, *place - packed->folder);
    buffer_add(bytes, name, strlen(name) + 1);
    packed_add_state(bytes, &record->before, &packed->first);
    packed_add_state(bytes, &outcome->after, like_for_after(packed, &record->before));
    add_varint(bytes, outcome->flags);
    add_varint(bytes, record->extra.left);
    if (record->extra.left) {
        buffer_add(bytes, record->extra.at, record->extra.left);
        buffer_add_char(bytes, '\0');
    }
    return !bytes->failed;
}

const char *packed_path(const struct packed_outcomes *packed, uint32_t place, char space[PATH_MAX])
{
    const char *start = packed->bytes.data + place, *name = start;
    const char *folder = start - take_varint(&name);
    if (!*folder)
        return name;
    stpcpy(stpcpy(space, folder), name);
    return space;
}

static const char *skip_path(const struct packed_outcomes *packed, uint32_t place)
{
    const char *at = packed->bytes.data + place;
    take_varint(&at);
    return at + strlen(at) + 1;
}

struct file_state packed_before(const struct packed_outcomes *packed, uint32_t place)
{
    const char *at = skip_path(packed, place);
    return packed_take_state(&at, &packed->first);
}

struct outcome packed_outcome(const struct packed_outcomes *packed, uint32_t place)
{
    const char *at = skip_path(packed, place);
    struct outcome outcome = {.record.before = packed_take_state(&at, &packed->first)};
    outcome.after = packed_take_state(&at, like_for_after(packed, &outcome.record.before));
    outcome.flags = (uint8_t)take_varint(&at);
    size_t size = (size_t)take_varint(&at);
    outcome.record.extra = cursor_over(size ? at : "", size);
    return outcome;
}
