/* scp and sftp run ssh, and that ssh command is checked at exec. For the check before the start,
 * they are translated into the ssh commands that they would run. */
#include "policy/exec/ssh/ssh_check.h"

#include "base/text.h"
#include <string.h>

#define MAX_OPTIONS 128

struct scp_transfer {
    const struct command_context *context;
    struct command_finding *finding;
    bool is_scp, legacy;
    bool own_transport; /* it doesn't run ssh, or not in a way that is known yet */
    struct shell_word words[MAX_OPTIONS + 8];
    size_t count;
};

static void add_ssh_word(struct scp_transfer *transfer, const char *text)
{
    transfer->words[transfer->count++] = (struct shell_word){text};
}

static void pass_option(struct scp_transfer *transfer, char letter, const char *value)
{
    transfer->own_transport |= strchr("SDs", letter) || transfer->count >= MAX_OPTIONS;
    if (!strchr("FJo", letter) || transfer->own_transport)
        return;
    add_ssh_word(transfer, letter == 'F' ? "-F" : letter == 'J' ? "-J" : "-o");
    add_ssh_word(transfer, value);
}

/* Returns the index of the first operand. */
static size_t read_options(struct scp_transfer *transfer, const struct command_view *view)
{
    const char *valued = transfer->is_scp ? "cDFiJlMoPSX" : "bBcDFiJloPRsSX";
    size_t at = 1;
    for (; at < view->count && view->words[at].text[0] == '-'; at++) {
        const char *letters = view->words[at].text + 1, *letter = strpbrk(letters, valued);
        if (text_equal(letters, "-"))
            return at + 1;
        transfer->legacy |= memchr(letters, 'O', strcspn(letters, valued)) != NULL;
        if (letter && (letter[1] || ++at < view->count))
            pass_option(transfer, *letter, letter[1] ? letter + 1 : view->words[at].text);
        transfer->own_transport |= at < view->count && view->words[at].unknown;
    }
    return at;
}

/* The destination for ssh, or false if the operand is a local file. */
static bool find_destination(const struct scp_transfer *transfer, const char *operand,
                             struct buffer *out)
{
    const char *url = strstr(operand, "://"), *bracket = strstr(operand, "]:");
    if (url && (text_starts(operand, "scp://") || text_starts(operand, "sftp://"))) {
        buffer_printf(out, "ssh://%.*s", (int)strcspn(url + 3, "/"), url + 3);
        return true;
    }
    size_t length = strcspn(operand, ":/");
    if (bracket && memchr(operand, '[', length))
        buffer_printf(out, "ssh://%.*s", (int)(bracket + 1 - operand), operand);
    else if (length && (operand[length] == ':' || !transfer->is_scp))
        buffer_add(out, operand, length);
    return out->size > 0;
}

static bool check_as(const struct scp_transfer *transfer, const char *destination,
                     const char *command, struct command_finding *finding)
{
    struct scp_transfer ssh = *transfer;
    add_ssh_word(&ssh, "--");
    add_ssh_word(&ssh, destination);
    add_ssh_word(&ssh, command);
    return ssh_check_words(ssh.context, ssh.words, ssh.count, false, finding);
}

/* Without -O, scp asks for sftp since OpenSSH 9.0, and for scp before that. */
static bool check_operand(const struct scp_transfer *transfer, const struct shell_word *operand)
{
    AUTO_BUFFER struct buffer destination = {0};
    if (!find_destination(transfer, operand->text, &destination) ||
        (operand->unknown && strpbrk(destination.data, "$*?[{")))
        return true;
    struct command_finding ignored = *transfer->finding;
    if (transfer->is_scp && !transfer->legacy && !transfer->context->final &&
        check_as(transfer, destination.data, "scp", &ignored))
        return true;
    return check_as(transfer, destination.data, transfer->legacy ? "scp" : "sftp",
                    transfer->finding);
}

static bool check_transfer(const struct command_context *context, const struct command_view *view,
                           struct command_finding *finding)
{
    struct scp_transfer transfer = {context, finding, text_equal(view->name, "scp")};
    add_ssh_word(&transfer, "ssh");
    add_ssh_word(&transfer, "-oClearAllForwardings=yes");
    size_t first = read_options(&transfer, view);
    size_t end = transfer.is_scp || first >= view->count ? view->count : first + 1;
    for (size_t i = first; !transfer.own_transport && i < end; i++)
        if (!check_operand(&transfer, &view->words[i]))
            return false;
    return true;
}

bool ssh_check_view(const struct command_context *context, const struct command_view *view,
                    bool at_exec, struct command_finding *finding)
{
    if (text_equal(view->name, "ssh") || text_equal(view->name, "slogin"))
        return ssh_check_words(context, view->words, view->count, at_exec, finding);
    if (!at_exec && (text_equal(view->name, "scp") || text_equal(view->name, "sftp")))
        return check_transfer(context, view, finding);
    return true;
}
