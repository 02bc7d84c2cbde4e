#include "proxy/filter/git.h"

#include "base/json/jsonc.h"
#include "base/text.h"
#include "policy/net/git_request.h"
#include "proxy/wire/git_push.h"

#define LFS_BATCH_MAX_BYTES ((size_t)1 << 20)
#define REFUSED_PUSH_MAX_BYTES ((size_t)32 << 20)
#define PUSH_RESULT "application/x-git-receive-pack-result"

struct push_state {
    struct git_push push;
    bool refused;
};

/* In the service's report mode, a denial is only recorded. */
static enum filter_step conclude(struct exchange *exchange, const struct git_request *request,
                                 const struct buffer *report)
{
    AUTO_BUFFER struct buffer value = {0};
    bool allowed = verdict_allows(&request->verdict);
    if (allowed && !request->verdict.pattern)
        return FILTER_PASS;
    git_request_add_value(request, &value);
    if (allowed || exchange->rules.binding) {
        exchange_set_verdict(exchange, &request->verdict, value.data);
        exchange->report_only |= !allowed;
        return FILTER_PASS;
    }
    enum filter_step step = exchange_deny(exchange, &request->verdict, value.data, NULL);
    /* git shows the text of a 403 only when it asks for the refs. */
    if (report && report->size && !report->failed)
        step = exchange_answer(exchange, 200, NULL, PUSH_RESULT,
                               cursor_over(report->data, report->size));
    return step;
}

/* git takes an answer that comes before the end of its pack for a cue to send the rest as another
 * request. So a refused push is read to its end, and one too large for that gets the plain 403. */
static enum filter_step judge_push(struct push_state *state, struct exchange *exchange,
                                   struct git_request *request)
{
    AUTO_BUFFER struct buffer report = {0};
    const struct held_body *body = &exchange->request_body;
    struct git_push *push = &state->push;
    bool has_room = !body->complete && body->bytes.size < REFUSED_PUSH_MAX_BYTES;
    if (state->refused && has_room)
        return exchange_hold(exchange, REFUSED_PUSH_MAX_BYTES);
    if (!state->refused &&
        git_push_parse(push, cursor_over(body->bytes.data, body->bytes.size)) == PARSE_INCOMPLETE) {
        if (!body->complete)
            return exchange_hold(exchange, GIT_PUSH_MAX_BYTES);
        push->problem = "the push ends among its refs";
    }
    request->verdict =
        git_push_check(push, net_rules_git(exchange->rules.network), &request->action, &report);
    state->refused = !verdict_allows(&request->verdict) && !exchange->rules.binding;
    if (state->refused && has_room && report.size)
        return exchange_hold(exchange, REFUSED_PUSH_MAX_BYTES);
    return conclude(exchange, request, body->complete ? &report : NULL);
}

/* Servers in Go match a key in any letter case, so an unknown key could be a second operation. */
static bool is_lfs_download(const struct buffer *body)
{
    static const char *const keys[] = {"operation", "transfers", "ref", "objects", "hash_algo"};
    AUTO_JSONC struct jsonc document = {0};
    struct error ignored;
    if (!jsonc_parse(&document, "batch", buffer_text(body), body->size, &ignored) ||
        !text_equal(jsonc_string(jsonc_member(document.root, "operation")), "download"))
        return false;
    for (const struct jsonc_node *member = document.root->first; member; member = member->next) {
        bool known = false;
        for (size_t i = 0; i < COUNT_OF(keys); i++)
            known |= text_equal(member->key, keys[i]);
        if (!known)
            return false;
    }
    return true;
}

static enum filter_step judge_lfs_batch(struct exchange *exchange, struct git_request *request)
{
    if (!exchange->request_body.complete)
        return exchange_hold(exchange, LFS_BATCH_MAX_BYTES);
    request->action.pushes = !is_lfs_download(&exchange->request_body.bytes);
    request->verdict = git_check(net_rules_git(exchange->rules.network), &request->action);
    return conclude(exchange, request, NULL);
}

static enum filter_step judge_git(struct filter *filter, struct exchange *exchange)
{
    const struct http_request *http = &exchange->request;
    struct git_request request;
    if (!exchange->terminated)
        return FILTER_PASS;
    git_request_check(exchange->rules.network, &http->target, http->method, http->path, &request);
    bool needs_body = request.kind == GIT_REQUEST_PUSH || request.kind == GIT_REQUEST_LFS_BATCH;
    if (!verdict_allows(&request.verdict) || request.kind == GIT_REQUEST_OTHER)
        return conclude(exchange, &request, NULL);
    if (http->upgrade || (needs_body && (!http_request_has_body(http) ||
                                         http_fields_get(&http->fields, "Content-Encoding")))) {
        request.verdict = git_refusal("its body is encoded or missing, or it asks for an upgrade",
                                      "send it as git does");
        return conclude(exchange, &request, NULL);
    }
    if (request.kind == GIT_REQUEST_PUSH)
        return judge_push(filter->state, exchange, &request);
    return needs_body ? judge_lfs_batch(exchange, &request) : conclude(exchange, &request, NULL);
}

static void forget_push(struct filter *filter, struct exchange *exchange)
{
    (void)exchange;
    git_push_free(&((struct push_state *)filter->state)->push);
}

const struct filter_ops git_filter = {
    .rank = FILTER_RANK_GIT,
    .state_size = sizeof(struct push_state),
    .request = judge_git,
    .end = forget_push,
};
