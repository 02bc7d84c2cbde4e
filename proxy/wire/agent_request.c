#include "proxy/wire/agent_request.h"

#include <string.h>

#define REQUEST_IDENTITIES 11
#define SIGN_REQUEST 13
#define SSHSIG_MAGIC "SSHSIG"

static bool holds_text(struct cursor bytes, const char *text)
{
    return !bytes.failed && bytes.left == strlen(text) && memcmp(bytes.at, text, bytes.left) == 0;
}

/* PROTOCOL.sshsig: the magic, a namespace, a reserved string, a hash's name, and the digest. */
static bool is_git_signature(struct cursor data)
{
    bool of_git = holds_text(cursor_slice(&data, strlen(SSHSIG_MAGIC)), SSHSIG_MAGIC) &&
                  holds_text(cursor_blob(&data), "git") && !cursor_blob(&data).left;
    struct cursor hash = cursor_blob(&data);
    size_t digest = cursor_blob(&data).left;
    return of_git && !data.failed && !data.left &&
           ((holds_text(hash, "sha512") && digest == 64) ||
            (holds_text(hash, "sha256") && digest == 32));
}

enum agent_use agent_request_check(struct cursor message)
{
    uint8_t type = cursor_u8(&message);
    if (type == REQUEST_IDENTITIES && !message.left)
        return AGENT_LISTS_KEYS;
    if (type != SIGN_REQUEST)
        return AGENT_OTHER;
    cursor_blob(&message); /* the key */
    struct cursor data = cursor_blob(&message);
    cursor_u32(&message); /* the flags */
    return !message.failed && !message.left && is_git_signature(data) ? AGENT_SIGNS_FOR_GIT
                                                                      : AGENT_SIGNS_OTHER;
}
