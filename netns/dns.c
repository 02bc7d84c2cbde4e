#include "netns/dns.h"

#include "base/cursor.h"
#include <string.h>

enum {
    HEADER_SIZE = 12,
    MAX_LABEL = 63,
    CLASS_INTERNET = 1,
    FLAG_RESPONSE = 0x8000,
    FLAG_OPCODE = 0x7800,
    FLAG_AUTHORITATIVE = 0x0400,
    FLAG_RECURSION_DESIRED = 0x0100,
    FLAG_RECURSION_AVAILABLE = 0x0080,
    NAME_OF_QUESTION = 0xc000 | HEADER_SIZE,
    TTL_SECONDS = 3600, /* a name keeps its address for the whole run */
};

struct name {
    char text[HOST_TEXT_SIZE];
    size_t length;
    bool ambiguous; /* a label holds a dot, so the text would name something else */
};

/* A query has one name, so a compression pointer has nothing to refer to and counts as
 * malformed. */
static bool read_name(struct cursor *in, struct name *name)
{
    for (size_t size; (size = cursor_u8(in)) != 0;) {
        const uint8_t *label = cursor_bytes(in, size);
        size_t start = name->length ? name->length + 1 : 0;
        if (!label || size > MAX_LABEL || start + size >= sizeof name->text)
            return false;
        name->text[name->length] = '.';
        memcpy(name->text + start, label, size);
        name->length = start + size;
        name->ambiguous |= memchr(label, '.', size) != NULL;
    }
    return !in->failed;
}

static enum dns_code read_question(struct cursor *in, struct dns_query *query)
{
    const uint8_t *start = in->at;
    struct name name = {0};
    struct error ignored;
    bool named = read_name(in, &name);
    query->type = cursor_u16(in);
    uint16_t class = cursor_u16(in);
    if (!named || in->failed)
        return DNS_FORMAT_ERROR;
    query->question = start;
    query->question_size = (size_t)(in->at - start);
    if (class != CLASS_INTERNET)
        return DNS_NOT_IMPLEMENTED;
    if (name.ambiguous || !host_parse(&query->name, name.text, name.length, &ignored) ||
        query->name.is_address)
        return DNS_NO_SUCH_NAME;
    return DNS_NO_ERROR;
}

bool dns_parse(struct dns_query *query, const uint8_t *packet, size_t size)
{
    struct cursor in = cursor_over(packet, size);
    struct cursor header = cursor_slice(&in, HEADER_SIZE);
    *query = (struct dns_query){0};
    query->id = cursor_u16(&header);
    query->flags = cursor_u16(&header);
    uint16_t questions = cursor_u16(&header);
    if (header.failed || (query->flags & FLAG_RESPONSE))
        return false;
    if (query->flags & FLAG_OPCODE)
        query->refusal = DNS_NOT_IMPLEMENTED;
    else
        query->refusal = questions == 1 ? read_question(&in, query) : DNS_FORMAT_ERROR;
    return true;
}

static uint8_t *put_words(uint8_t *at, const unsigned *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        *at++ = (uint8_t)(words[i] >> 8);
        *at++ = (uint8_t)words[i];
    }
    return at;
}

static uint8_t *put_address(uint8_t *at, uint16_t type, const struct address *address)
{
    unsigned size = type == DNS_A ? 4 : 16;
    const unsigned record[] = {NAME_OF_QUESTION, type, CLASS_INTERNET, 0, TTL_SECONDS, size};
    at = put_words(at, record, COUNT_OF(record));
    memcpy(at, address->bytes, size);
    return at + size;
}

size_t dns_reply(const struct dns_query *query, enum dns_code code, const struct address *address,
                 uint8_t reply[DNS_MAX_REPLY])
{
    _Static_assert(HEADER_SIZE + (HOST_TEXT_SIZE + 1 + 4) + (12 + 16) <= DNS_MAX_REPLY,
                   "the longest question and its answer fit");
    bool asked = query->question != NULL;
    bool answered =
        asked && address && query->type == (address->family == AF_INET ? DNS_A : DNS_AAAA);
    unsigned flags = (query->flags & (FLAG_OPCODE | FLAG_RECURSION_DESIRED)) | FLAG_RESPONSE |
                     FLAG_AUTHORITATIVE | FLAG_RECURSION_AVAILABLE;
    const unsigned header[] = {query->id, flags | code, asked, answered, 0, 0};
    uint8_t *at = put_words(reply, header, COUNT_OF(header));
    if (asked) {
        memcpy(at, query->question, query->question_size);
        at += query->question_size;
    }
    if (answered)
        at = put_address(at, query->type, address);
    return (size_t)(at - reply);
}
