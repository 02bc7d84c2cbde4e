#include "launcher/linux/gateway/session/signer.h"

#include "base/fd.h"
#include "base/text.h"
#include "launcher/linux/gateway/protocol.h"
#include "launcher/linux/gateway/session/packet.h"
#include "proxy/service/linux/confinement.h"
#include "proxy/wire/agent_request.h"
#include <sys/socket.h>
#include <sys/un.h>

struct signer {
    int client, agent;
};

static void record_signing(bool for_git)
{
    struct record record = {.verdict = {VERDICT_ALLOW, KIND_COMMAND, "ssh.allowSigning"},
                            .subject =
                                for_git ? "a signature for git" : "a signature with your key",
                            .action = "sign"};
    if (!for_git) {
        record.verdict.outcome = VERDICT_DENY;
        record.verdict.reason = "the sandbox's agent signs for git alone";
    }
    session_tell_record(SESSION_RECORD, &record);
}

static bool answer_request(const struct signer *signer, struct buffer *packet)
{
    enum agent_use use = agent_request_check(packet_body(packet));
    if (use == AGENT_SIGNS_FOR_GIT || use == AGENT_SIGNS_OTHER)
        record_signing(use == AGENT_SIGNS_FOR_GIT);
    if (use != AGENT_LISTS_KEYS && use != AGENT_SIGNS_FOR_GIT)
        return fd_write_all(signer->client, AGENT_FAILURE, sizeof AGENT_FAILURE - 1);
    return fd_write_all(signer->agent, packet->data, packet->size) &&
           packet_read(signer->agent, AGENT_MAX_MESSAGE, packet) &&
           fd_write_all(signer->client, packet->data, packet->size);
}

static bool be_signer(const struct ssh_session *session, void *signer, int link,
                      struct error *error)
{
    AUTO_BUFFER struct buffer packet = {0};
    (void)session;
    if (!confinement_enter_sealed(error))
        return false;
    while (packet_read(((struct signer *)signer)->client, AGENT_MAX_MESSAGE, &packet) &&
           answer_request(signer, &packet))
        continue;
    return channel_send(link, WORKER_AGREES, NULL, 0, NULL, 0, error);
}

bool signer_serve(struct ssh_session *session, struct error *error)
{
    const char *path = text_variable(session->environment, "SSH_AUTH_SOCK");
    struct sockaddr_un address = {AF_UNIX};
    struct message answer;
    if (!path || !*path || !text_copy(address.sun_path, sizeof address.sun_path, path))
        return fail(error, "ssh.allowSigning needs an agent; start one outside the sandbox, so "
                           "that SSH_AUTH_SOCK is set, and give it the key with ssh-add");
    AUTO_FD int agent = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (agent < 0 || connect(agent, (struct sockaddr *)&address, sizeof address) != 0)
        return fail_errno(error, "can't reach your SSH agent at %s", path);
    /* Only the child may read from the client. */
    struct signer signer = {fd_take(&session->client), agent};
    return session_run_worker(
        session, &(struct worker_job){be_signer, &signer, {signer.client, agent, -1, -1}}, &answer,
        error);
}
