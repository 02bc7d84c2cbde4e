/* What the gateway's guard reads besides a push. No SFTP request that writes passes, and its
 * stand-in keeps its ID. The agent signs only what starts as git's data does. A copy command that
 * is taken is one plain command to the shell, and reads the same again. */
#include "policy/exec/shell/shell_script.h"
#include "policy/exec/ssh/ssh_copy.h"
#include "proxy/wire/agent_request.h"
#include "proxy/wire/sftp_request.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void try_sftp(const uint8_t *data, size_t size)
{
    static const uint8_t writing[] = {6, 9, 10, 13, 14, 15, 18, 20};
    AUTO_BUFFER struct buffer stand_in = {0};
    struct cursor in = cursor_over(data, size);
    enum sftp_use use = sftp_request_check(in, &stand_in);
    uint8_t type = cursor_u8(&in);
    cursor_u32(&in);
    cursor_blob(&in);
    if (use == SFTP_READS)
        assert(!memchr(writing, type, sizeof writing) && (type != 3 || cursor_u32(&in) == 1));
    if (use != SFTP_MAY_WRITE)
        return;
    struct cursor sent = cursor_over(stand_in.data, stand_in.size), body = cursor_blob(&sent);
    assert(!sent.failed && !sent.left && body.at[0] == 200 && !memcmp(body.at + 1, data + 1, 4));
}

static void try_agent(const uint8_t *data, size_t size)
{
    static const char start[] = "SSHSIG\0\0\0\3git";
    struct cursor in = cursor_over(data, size);
    if (agent_request_check(in) != AGENT_SIGNS_FOR_GIT)
        return;
    cursor_u8(&in);
    cursor_blob(&in);
    assert(memcmp(cursor_blob(&in).at, start, sizeof start - 1) == 0);
}

static void try_copy(const uint8_t *data, size_t size)
{
    AUTO_FREE char *command = strndup((const char *)data, size);
    AUTO_BUFFER struct buffer out = {0};
    AUTO_BUFFER struct buffer again = {0};
    AUTO_SHELL_SCRIPT struct shell_script script = {0};
    enum ssh_copy copy = ssh_copy_read(command, &out);
    if (copy != COPY_DOWNLOAD && copy != COPY_UPLOAD)
        return;
    assert(ssh_copy_read(out.data, &again) == copy && strcmp(out.data, again.data) == 0);
    shell_script_read(&script, out.data);
    assert(script.count == 1 && !(script.traits & (SHELL_SUBSTITUTES | SHELL_WRITES)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    try_sftp(data, size);
    try_agent(data, size);
    try_copy(data, size);
    return 0;
}
