#include "proxy/filter/request_rules.h"

#include "policy/net/request_rule.h"
#include <strings.h>

struct request_question {
    struct exchange *exchange;
    void *handle; /* while it is open */
    bool answered, allowed;
};

/* Servers that follow CGI take an underscore in a name for a hyphen. */
static bool is_same_field(const char *name, const char *known)
{
    for (; *name && *known; name++, known++)
        if ((*name == '_' ? '-' : *name | 0x20) != *known)
            return false;
    return !*name && !*known;
}

/* Common servers and frameworks let these replace the method, the path or the host. */
static void remove_overrides(struct http_fields *fields)
{
    static const char *const overrides[] = {
        "x-http-method-override", "x-http-method", "x-method-override",
        "x-original-url",         "x-rewrite-url", "x-forwarded-host",
        "x-http-host-override",   "x-host",        "forwarded",
    };
    for (size_t i = fields->count; i-- > 0;) {
        for (size_t j = 0; j < COUNT_OF(overrides); j++) {
            if (is_same_field(fields->items[i].name, overrides[j])) {
                http_fields_remove_at(fields, i);
                break;
            }
        }
    }
}

/* After an upgrade to h2c or TLS, further requests would pass unread. So only protocols that stay
 * with their one path may be asked for: WebSockets, and the streams of kubectl and Docker. Any
 * other request goes on as plain HTTP/1.1, as if the server had declined. */
static void limit_upgrade(struct http_request *request)
{
    static const char *const protocols[] = {"websocket", "SPDY/3.1", "tcp"};
    if (!request->upgrade)
        return;
    const char *wanted = http_fields_get(&request->fields, "Upgrade");
    for (size_t i = 0; wanted && i < COUNT_OF(protocols); i++) {
        if (strcasecmp(wanted, protocols[i]) == 0) {
            http_fields_set(&request->fields, "Upgrade", wanted);
            http_fields_set(&request->fields, "Connection", "Upgrade");
            return;
        }
    }
    request->upgrade = false;
    http_fields_remove(&request->fields, "Upgrade");
    http_fields_remove(&request->fields, "Connection");
    http_fields_remove(&request->fields, "HTTP2-Settings");
}

static void on_answer(void *argument, bool allowed)
{
    struct request_question *question = argument;
    *question = (struct request_question){question->exchange, .answered = true, .allowed = allowed};
    exchange_resume(question->exchange);
}

/* Returns false while the user has yet to answer. Otherwise the verdict allows or denies. */
static bool settle_by_asking(struct request_question *question, struct exchange *exchange,
                             struct verdict *verdict, const char *grant)
{
    question->exchange = exchange;
    if (!question->answered &&
        (question->handle = exchange_ask(exchange, verdict, grant, on_answer, question)))
        return false;
    verdict->outcome = question->allowed ? VERDICT_ALLOW : VERDICT_DENY;
    verdict->reason = question->allowed    ? "allowed when asked"
                      : question->answered ? "not allowed when asked"
                                           : "no rule allows it, and nobody can be asked";
    return true;
}

/* In report-only mode, a denial is enforced only if the binding rules make one too. */
static bool is_only_reported(const struct exchange *exchange, const struct request_line *line,
                             struct verdict *verdict)
{
    if (!exchange->rules.binding)
        return false;
    struct verdict binding =
        net_check_request(exchange->rules.binding, &exchange->request.target, line);
    if (!verdict_allows(&binding))
        *verdict = binding;
    return verdict_allows(&binding);
}

static enum filter_step judge_request(struct filter *filter, struct exchange *exchange)
{
    struct http_request *request = &exchange->request;
    if (!exchange->terminated)
        return FILTER_PASS;
    remove_overrides(&request->fields);
    limit_upgrade(request);
    const struct request_line line = {request->method, strlen(request->method), request->path,
                                      strlen(request->path), request->upgrade};
    struct verdict verdict = net_check_request(exchange->rules.network, &request->target, &line);
    if (verdict_allows(&verdict)) {
        if (verdict.pattern && !exchange->report_only)
            exchange_set_verdict(exchange, &verdict, NULL);
        return FILTER_PASS;
    }
    AUTO_BUFFER struct buffer grant = {0};
    if (verdict.grant == GRANT_REQUEST)
        request_rule_suggest(&request->target, &line, &grant);
    if (grant.failed)
        return exchange_refuse(exchange, 503, NULL, "picket ran out of memory\n");
    if (verdict.outcome == VERDICT_ASK &&
        !settle_by_asking(filter->state, exchange, &verdict, grant.data))
        return FILTER_PAUSE;
    if (!verdict_allows(&verdict)) {
        if (!is_only_reported(exchange, &line, &verdict))
            return exchange_deny(exchange, &verdict, grant.data, NULL);
        exchange->report_only = true;
    }
    exchange_set_verdict(exchange, &verdict, grant.data);
    return FILTER_PASS;
}

static void withdraw_question(struct filter *filter, struct exchange *exchange)
{
    const struct request_question *question = filter->state;
    if (question->handle && exchange->sink->withdraw)
        exchange->sink->withdraw(exchange->sink->context, question->handle);
}

const struct filter_ops request_rules_filter = {
    .rank = FILTER_RANK_REQUEST_RULES,
    .state_size = sizeof(struct request_question),
    .request = judge_request,
    .end = withdraw_question,
};
