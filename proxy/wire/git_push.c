#include "proxy/wire/git_push.h"

#include "base/text.h"
#include <string.h>

#define LENGTH_DIGITS 4
#define MAX_LINE 4096      /* two object IDs, a ref, and the capabilities */
#define SIDE_BAND_DATA 995 /* fits the packets of both side-band and side-band-64k */
#define HEX "0123456789abcdef"
#define SHA1_DIGITS 40
#define SHA256_DIGITS 64
#define MALFORMED "the push is not in the form that git sends"

void git_push_free(struct git_push *push)
{
    arena_free(&push->arena);
}

static enum parse_status refuse_push(struct git_push *push, const char *problem)
{
    push->problem = problem;
    return PARSE_INVALID;
}

static size_t object_id_length(const char *text)
{
    size_t length = strspn(text, HEX);
    return length == SHA1_DIGITS || length == SHA256_DIGITS ? length : 0;
}

/* A push option is refused because a forge acts on it, and can be told to merge the branch. */
static void read_capabilities(struct git_push *push, char *list)
{
    static const char *const harmless[] = {"quiet", "atomic", "ofs-delta", "delete-refs"};
    char *rest = NULL;
    for (char *word = strtok_r(list, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        bool reports = text_equal(word, "report-status") || text_equal(word, "report-status-v2");
        bool side_band = text_equal(word, "side-band") || text_equal(word, "side-band-64k");
        bool known = reports || side_band || text_starts(word, "agent=") ||
                     text_starts(word, "object-format=") || text_starts(word, "session-id=");
        for (size_t i = 0; i < COUNT_OF(harmless); i++)
            known |= text_equal(word, harmless[i]);
        push->wants_report |= reports;
        push->wants_side_band |= side_band;
        if (!known || word[strcspn(word, "\t\r\n")])
            push->problem = text_equal(word, "push-options")
                                ? "push options can't be checked"
                                : "the push asks for a capability that picket doesn't know";
    }
}

static enum parse_status read_update(struct git_push *push, const char *line)
{
    size_t digits = object_id_length(line);
    if (!digits || line[digits] != ' ')
        return refuse_push(push, MALFORMED);
    const char *new_id = line + digits + 1;
    if (object_id_length(new_id) != digits || new_id[digits] != ' ')
        return refuse_push(push, MALFORMED);
    if (!git_ref_valid(new_id + digits + 1))
        return refuse_push(push, "the push has a ref whose name is not valid");
    struct git_update update = {arena_text(&push->arena, new_id + digits + 1),
                                strspn(new_id, "0") == digits};
    struct git_update *updates =
        arena_grow(&push->arena, push->updates, push->count, sizeof update);
    if (!update.ref || !updates)
        return refuse_push(push, "picket ran out of memory");
    push->updates = updates;
    push->updates[push->count++] = update;
    return PARSE_INCOMPLETE;
}

/* Only the first update has capabilities, after a NUL. */
static enum parse_status read_line(struct git_push *push, const uint8_t *bytes, size_t size)
{
    char line[MAX_LINE + 1];
    size -= bytes[size - 1] == '\n';
    memcpy(line, bytes, size);
    line[size] = '\0';
    size_t length = strlen(line);
    if (text_equal(line, "push-cert"))
        return refuse_push(push, "a signed push can't be checked");
    if (length == size && text_starts(line, "shallow ")) {
        const char *id = line + strlen("shallow ");
        return *id && !id[object_id_length(id)] ? PARSE_INCOMPLETE : refuse_push(push, MALFORMED);
    }
    if (length < size && (push->count || length + 1 + strlen(line + length + 1) != size))
        return refuse_push(push, MALFORMED);
    if (length < size)
        read_capabilities(push, line + length + 1);
    return read_update(push, line);
}

static bool read_length(const uint8_t *digits, size_t *length)
{
    *length = 0;
    for (size_t i = 0; i < LENGTH_DIGITS; i++) {
        const char *digit = digits[i] ? strchr(HEX, digits[i]) : NULL;
        if (!digit)
            return false;
        *length = *length << 4 | (size_t)(digit - HEX);
    }
    return !*length || (*length > LENGTH_DIGITS && *length <= MAX_LINE);
}

enum parse_status git_push_parse(struct git_push *push, struct cursor in)
{
    enum parse_status status = PARSE_INCOMPLETE;
    cursor_bytes(&in, push->size);
    while (status == PARSE_INCOMPLETE) {
        size_t length;
        const uint8_t *digits = cursor_bytes(&in, LENGTH_DIGITS);
        if (!digits)
            return PARSE_INCOMPLETE;
        if (!read_length(digits, &length))
            return refuse_push(push, MALFORMED);
        if (!length) {
            push->size += LENGTH_DIGITS;
            return PARSE_DONE;
        }
        if (push->size + length + LENGTH_DIGITS > GIT_PUSH_MAX_BYTES)
            return refuse_push(push, "the push lists more than 8 MiB of refs");
        const uint8_t *line = cursor_bytes(&in, length - LENGTH_DIGITS);
        if (!line)
            return PARSE_INCOMPLETE;
        push->size += length;
        status = read_line(push, line, length - LENGTH_DIGITS);
    }
    return status;
}

static struct verdict check_update(const struct git_push *push, size_t index,
                                   const struct git_rules *rules, struct git_action *action)
{
    action->ref = push->updates[index].ref;
    action->deletes = push->updates[index].deletes;
    return git_check(rules, action);
}

static void write_report(const struct git_push *push, const struct git_rules *rules,
                         struct git_action action, struct buffer *report)
{
    AUTO_BUFFER struct buffer lines = {0};
    struct buffer *out = push->wants_side_band ? &lines : report;
    buffer_add_text(out, "000eunpack ok\n");
    for (size_t i = 0; i < push->count; i++) {
        struct verdict verdict = check_update(push, i, rules, &action);
        const char *reason = !verdict_allows(&verdict) ? verdict.reason
                             : push->problem           ? push->problem
                                                       : "not sent, as another ref was refused";
        buffer_printf(out, "%04zxng %s picket: %s\n",
                      LENGTH_DIGITS + strlen("ng  picket: \n") + strlen(action.ref) +
                          strlen(reason),
                      action.ref, reason);
    }
    buffer_add_text(out, GIT_FLUSH);
    for (size_t at = 0, size; at < lines.size; at += size) {
        size = lines.size - at < SIDE_BAND_DATA ? lines.size - at : SIDE_BAND_DATA;
        buffer_printf(report, "%04zx\1", LENGTH_DIGITS + 1 + size);
        buffer_add(report, lines.data + at, size);
    }
    buffer_add_text(report, push->wants_side_band ? GIT_FLUSH : "");
    report->failed |= lines.failed;
}

struct verdict git_push_check(const struct git_push *push, const struct git_rules *rules,
                              struct git_action *action, struct buffer *report)
{
    action->pushes = true;
    struct verdict verdict = git_check(rules, action);
    for (size_t i = 0; i < push->count && verdict_allows(&verdict); i++)
        verdict = check_update(push, i, rules, action);
    if (push->problem && verdict_allows(&verdict))
        verdict = git_refusal(push->problem, "push plain refs, without --signed or --push-option");
    if (!verdict_allows(&verdict) && push->wants_report)
        write_report(push, rules, *action, report);
    return verdict;
}
