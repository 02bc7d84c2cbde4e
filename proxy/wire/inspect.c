#include "proxy/wire/inspect.h"

enum {
    ANY = -1
};

static const short ssh_banner[] = {'S', 'S', 'H', '-'};

/* A HelloRetryRequest is a ServerHello with this random value (RFC 8446, 4.1.3). */
static const short retry_request[] = {
    0x16, 0x03, ANY,  ANY,  ANY,  0x02, ANY,  ANY,  ANY,  0x03, 0x03, 0xcf, 0x21, 0xad, 0x74,
    0xe5, 0x9a, 0x61, 0x11, 0xbe, 0x1d, 0x8c, 0x02, 0x1e, 0x65, 0xb8, 0x91, 0xc2, 0xa2, 0x11,
    0x16, 0x7a, 0xbb, 0x8c, 0x5e, 0x07, 0x9e, 0x09, 0xe2, 0xc8, 0xa8, 0x33, 0x9c,
};

/* Returns true if these bytes complete the match. */
static bool matcher_feed(struct matcher *matcher, const short *pattern, size_t length,
                         const uint8_t *bytes, size_t size)
{
    if (matcher->result != MATCH_OPEN)
        return false;
    for (size_t i = 0; i < size && matcher->result == MATCH_OPEN; i++) {
        if (pattern[matcher->at] != ANY && pattern[matcher->at] != bytes[i])
            matcher->result = MATCH_NO;
        else if (++matcher->at == length)
            matcher->result = MATCH_YES;
    }
    return matcher->result == MATCH_YES;
}

static bool is_record_type(uint8_t type)
{
    return type >= TLS_CHANGE_CIPHER && type <= TLS_HEARTBEAT;
}

/* Whether any server could take these bytes for TLS. Some servers ignore the first record's version
 * or skip a warning alert, so those forms count. Other protocols' length prefixes can begin with
 * the same byte, so up to six bytes are examined. */
static enum matcher_result opens_as_tls(const uint8_t *bytes, size_t size)
{
    if (!is_record_type(bytes[0]))
        return MATCH_NO;
    if (size < 2)
        return MATCH_OPEN;
    if (bytes[1] == TLS_MAJOR)
        return MATCH_YES;
    if (bytes[1] >= 0x10 || (bytes[0] != TLS_HANDSHAKE && bytes[0] != TLS_ALERT))
        return MATCH_NO;
    if (size <= TLS_HEADER_SIZE)
        return MATCH_OPEN;
    unsigned length = (unsigned)bytes[3] << 8 | bytes[4];
    bool plausible = bytes[0] == TLS_ALERT ? length == 2 : length > 0;
    return plausible && bytes[5] == 1 ? MATCH_YES : MATCH_NO;
}

static void inspect_opening(struct inspector *inspector, const uint8_t *bytes, size_t size,
                            bool ended)
{
    enum matcher_result tls = inspector->tls ? opens_as_tls(bytes, size) : MATCH_NO;
    if (tls == MATCH_YES) {
        inspector->phase = INSPECT_HELLO;
        inspector->client_banner.result = MATCH_NO;
    } else if (tls == MATCH_NO || ended) {
        inspector->phase = INSPECT_OVER;
    }
}

static void inspect_hello(struct inspector *inspector, const uint8_t *bytes, size_t size,
                          bool ended, struct finding *finding)
{
    if (size < inspector->needed && !ended)
        return;
    enum parse_status status = client_hello_parse(&finding->hello, bytes, size);
    if (status == PARSE_INCOMPLETE && !ended) {
        inspector->needed = finding->hello.size;
        return;
    }
    if (status == PARSE_INCOMPLETE)
        finding->hello.problem = "its TLS ClientHello is cut short";
    finding->kind = status == PARSE_DONE ? FOUND_HELLO : FOUND_BAD_HELLO;
    if (status != PARSE_DONE)
        return;
    finding->cleared = finding->hello.size;
    inspector->needed = 0;
    inspector->phase = inspector->phase == INSPECT_HELLO ? INSPECT_RECORDS : INSPECT_OVER;
}

/* Follows the client's records after its first hello, and returns how many bytes may pass. Early
 * data passes at once. A handshake record waits for the server's answer, since only that shows
 * whether it is a second hello or an encrypted message. */
static size_t inspect_records(struct inspector *inspector, const uint8_t *bytes, size_t size,
                              bool ended)
{
    if (inspector->retry.result == MATCH_NO) {
        inspector->phase = INSPECT_OVER;
        return 0;
    }
    if (!inspector->record_left && bytes[0] == TLS_HANDSHAKE) {
        if (inspector->retry.result == MATCH_YES)
            inspector->phase = INSPECT_SECOND_HELLO;
        return 0;
    }
    if (!inspector->record_left && !is_record_type(bytes[0])) {
        inspector->phase = INSPECT_OVER; /* any TLS server gives up here */
        return 0;
    }
    if (!inspector->record_left) {
        if (size < TLS_HEADER_SIZE)
            return ended ? size : 0;
        inspector->record_left = TLS_HEADER_SIZE + ((size_t)bytes[3] << 8 | bytes[4]);
    }
    size_t cleared = size < inspector->record_left ? size : inspector->record_left;
    inspector->record_left -= cleared;
    return cleared;
}

struct inspector inspect_start(bool tls, bool ssh)
{
    const struct matcher banner = {ssh ? MATCH_OPEN : MATCH_NO};
    return (struct inspector){
        .tls = tls,
        .phase = tls ? INSPECT_OPENING : INSPECT_OVER,
        .client_banner = banner,
        .server_banner = banner,
    };
}

void inspect_client(struct inspector *inspector, const void *bytes, size_t size, bool ended,
                    struct finding *finding)
{
    finding->kind = FOUND_NOTHING;
    finding->cleared = 0;
    if (!size)
        return;
    if (inspector->phase == INSPECT_OPENING)
        inspect_opening(inspector, bytes, size, ended);
    if (inspector->phase == INSPECT_RECORDS)
        finding->cleared = inspect_records(inspector, bytes, size, ended);
    if (inspector->phase == INSPECT_HELLO || inspector->phase == INSPECT_SECOND_HELLO) {
        inspect_hello(inspector, bytes, size, ended, finding);
    } else if (inspector->phase == INSPECT_OVER) {
        finding->cleared = size;
        if (matcher_feed(&inspector->client_banner, ssh_banner, COUNT_OF(ssh_banner), bytes, size))
            finding->kind = FOUND_SSH;
    }
}

void inspect_server(struct inspector *inspector, const void *bytes, size_t size, bool ended,
                    struct finding *finding)
{
    finding->cleared = size;
    bool ssh =
        matcher_feed(&inspector->server_banner, ssh_banner, COUNT_OF(ssh_banner), bytes, size);
    finding->kind = ssh ? FOUND_SSH : FOUND_NOTHING;
    if (inspector->phase != INSPECT_RECORDS)
        return;
    matcher_feed(&inspector->retry, retry_request, COUNT_OF(retry_request), bytes, size);
    if (ended && inspector->retry.result == MATCH_OPEN)
        inspector->retry.result = MATCH_YES; /* no answer came, so check what follows as a hello */
}

bool inspect_wants_client(const struct inspector *inspector)
{
    if (inspector->phase == INSPECT_RECORDS)
        return inspector->retry.result != MATCH_NO;
    return inspector->phase != INSPECT_OVER || inspector->client_banner.result == MATCH_OPEN;
}

bool inspect_wants_server(const struct inspector *inspector)
{
    return inspector->server_banner.result == MATCH_OPEN ||
           (inspector->phase == INSPECT_RECORDS && inspector->retry.result == MATCH_OPEN);
}
