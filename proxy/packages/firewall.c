#include "proxy/packages/firewall.h"

#include "base/fd.h"
#include "base/text.h"
#include "policy/net/url.h"
#include "policy/packages/cache_ledger.h"
#include "proxy/packages/package_exchange.h"

static struct package_firewall *firewall_new(struct event_base *base, struct error *error)
{
    struct package_firewall *firewall = allocate(sizeof *firewall, error);
    if (!firewall)
        return NULL;
    firewall->ledger = firewall->dates.known.fd = -1;
    firewall->dates.thread = metadata_thread_new(base);
    if (firewall->dates.thread)
        return firewall;
    free(firewall);
    error_set(error, "out of memory");
    return NULL;
}

struct package_firewall *package_firewall_open(struct event_base *base,
                                               const struct ruleset *ruleset, struct error *error)
{
    const struct policy_packages *section = &ruleset->policy->packages;
    struct package_firewall *firewall = firewall_new(base, error);
    if (!firewall)
        return NULL;
    known_dates_open(&firewall->dates.known, &ruleset->context, true);
    bool listed = malware_list_open(&firewall->malware, &ruleset->context, error);
    if ((listed || !section->block_malware.on) &&
        (!section->private_caches.on ||
         (firewall->ledger = cache_ledger_open(&ruleset->context, ruleset->project, error)) >= 0))
        return firewall;
    package_firewall_free(firewall);
    return NULL;
}

struct package_firewall *package_firewall_share(struct event_base *base,
                                                const struct malware_list *malware,
                                                struct error *error)
{
    struct package_firewall *firewall = firewall_new(base, error);
    if (firewall) {
        firewall->shared = true;
        firewall->malware = *malware;
    }
    return firewall;
}

void package_firewall_free(struct package_firewall *firewall)
{
    if (!firewall)
        return;
    dates_close(&firewall->dates);
    if (!firewall->shared)
        malware_list_close(&firewall->malware);
    fd_close(&firewall->ledger);
    for (size_t i = 0; i < FIREWALL_REDIRECTS; i++)
        free(firewall->redirects[i]);
    free(firewall);
}

static void describe_place(const struct endpoint *target, const char *path, struct buffer *out)
{
    char endpoint[ENDPOINT_TEXT_SIZE];
    endpoint_format(target, endpoint);
    buffer_printf(out, "%s%.*s", endpoint, (int)strcspn(path, "#"), path);
}

static void admit_redirect(struct package_firewall *firewall, const struct exchange *exchange)
{
    struct buffer place = {0};
    struct error ignored;
    const char *location = http_fields_get(&exchange->response.fields, "Location");
    struct url url = {.target = exchange->request.target, .path = location};
    if (!location || (*location != '/' && !url_parse(&url, location, &ignored)) || !url.path)
        return;
    describe_place(&url.target, url.path, &place);
    char **slot = &firewall->redirects[firewall->next_redirect++ % FIREWALL_REDIRECTS];
    free(*slot);
    *slot = buffer_take(&place);
}

static bool is_admitted(const struct package_firewall *firewall, const struct http_request *request)
{
    AUTO_BUFFER struct buffer place = {0};
    describe_place(&request->target, request->path, &place);
    for (size_t i = 0; !place.failed && i < FIREWALL_REDIRECTS; i++)
        if (text_equal(firewall->redirects[i], place.data))
            return true;
    return false;
}

static enum filter_step deny_request(struct exchange *exchange, const struct verdict *verdict)
{
    char phrase[128];
    text_format(phrase, sizeof phrase, "picket refused it: %s", verdict->reason);
    return exchange_deny(exchange, verdict, NULL, phrase);
}

static void report_denial(struct exchange *exchange, const struct verdict *verdict,
                          const char *value)
{
    exchange_set_verdict(exchange, verdict, value);
    exchange->report_only = true;
}

/* The client must see what it would have seen without picket: a challenge that it can answer, a
 * missing package that it can look for elsewhere, or a failure that it can retry. */
static enum filter_step relay_failure(struct package_exchange *state)
{
    const struct date_query *query = &state->query;
    char text[PACKAGE_TEXT_SIZE + sizeof query->problem + 32], subject[PACKAGE_TEXT_SIZE];
    package_format(&query->request.package, subject);
    text_format(text, sizeof text, "picket can't date %s: %s", subject, query->problem);
    enum filter_step step = exchange_refuse(state->exchange, query->status, text, text);
    if (query->challenge)
        http_fields_set(&state->exchange->response.fields, "WWW-Authenticate", query->challenge);
    return step;
}

static struct verdict judge_version(struct package_exchange *state, struct package_case *judged)
{
    struct verdict verdict =
        package_case_judge(judged, state->query.request.package.version, state->published);
    return *state->query.problem && text_equal(verdict.rule, PACKAGES_MINIMUM_AGE)
               ? package_exchange_unusable(state, state->query.problem)
               : verdict;
}

static enum filter_step judge_download(struct filter *filter, struct package_exchange *state)
{
    struct package_firewall *firewall = state->firewall;
    struct date_query *query = &state->query;
    const struct package *package = &query->request.package;
    char subject[PACKAGE_TEXT_SIZE];
    state->published = state->asked ? query->published : dates_recall(&firewall->dates, query);
    struct verdict verdict = judge_version(state, &state->judged);
    if (verdict.outcome == VERDICT_ASK) {
        state->asked = true;
        dates_fetch(&firewall->dates, filter, query);
        return FILTER_PAUSE;
    }
    dates_note(&firewall->dates, query, state->published);
    struct verdict enforced = judge_version(state, &state->enforced);
    if (!verdict_allows(&enforced))
        return query->status >= 400 ? relay_failure(state)
                                    : package_exchange_deny(state, enforced, package);
    package_format(package, subject);
    if (!verdict_allows(&verdict))
        report_denial(state->exchange, &verdict, subject);
    if (firewall->ledger >= 0 && !cache_ledger_add(firewall->ledger, package, state->published))
        return exchange_refuse(state->exchange, 503, NULL,
                               "picket can't note this package in its state folder\n");
    http_fields_set(&state->exchange->request.fields, "Accept-Encoding", "identity");
    return FILTER_PASS;
}

/* A URL of no known shape, or in a store, may be read if an allowed download led there. The workers
 * of a service don't share their redirects, so there the store's own signature has to do. */
static enum request_shape settle_shape(const struct package_firewall *firewall,
                                       const struct exchange *exchange,
                                       const struct registry_match *match, bool *redirected)
{
    if (match->shape != SHAPE_UNKNOWN && !match->registry->storage)
        return match->shape;
    *redirected = is_admitted(firewall, &exchange->request);
    return *redirected || (match->shape == SHAPE_READ && firewall->shared) ? SHAPE_READ
                                                                           : SHAPE_UNKNOWN;
}

static enum filter_step firewall_request(struct filter *filter, struct exchange *exchange)
{
    struct package_exchange *state = *(struct package_exchange **)filter->state;
    struct package_firewall *firewall = filter->context;
    const struct http_request *request = &exchange->request;
    const struct package_rules *rules = net_rules_packages(exchange->rules.network);
    if (state)
        return judge_download(filter, state);
    if (!package_rules_watch(rules, &request->target))
        return FILTER_PASS;
    if (!firewall)
        return exchange_refuse(exchange, 503, NULL,
                               "picket can't take up package rules now; start the sandbox again\n");

    struct registry_match match;
    bool redirected = false;
    registry_classify(rules->registries, rules->registry_count, &request->target, request->path,
                      &match);
    if (package_rules_leave_alone(&match, &exchange->verdict))
        return FILTER_PASS;
    const struct package_rules *binding =
        exchange->rules.binding ? net_rules_packages(exchange->rules.binding) : rules;
    enum request_shape shape = settle_shape(firewall, exchange, &match, &redirected);
    bool carries = http_request_has_body(request) || request->upgrade;
    struct verdict verdict = package_rules_judge_shape(binding, request->method, carries, shape);
    if (!verdict_allows(&verdict))
        return deny_request(exchange, &verdict);
    verdict = package_rules_judge_shape(rules, request->method, carries, shape);
    if (!verdict_allows(&verdict))
        report_denial(exchange, &verdict, NULL);
    bool uploads = text_equal(request->method, "PUT") || text_equal(request->method, "DELETE");
    if (uploads || (shape != SHAPE_METADATA && shape != SHAPE_DOWNLOAD && !redirected))
        return FILTER_PASS;

    if (!(state = *(struct package_exchange **)filter->state = calloc(1, sizeof *state)))
        return exchange_refuse(exchange, 503, NULL, "picket ran out of memory\n");
    state->firewall = firewall;
    state->exchange = exchange;
    state->shape = shape;
    state->redirected = redirected;
    if (redirected)
        return FILTER_PASS;
    state->query = (struct date_query){exchange, match.registry, match.request};
    package_case_open(&state->judged, rules, &firewall->malware, &match.request.package);
    package_case_open(&state->enforced, binding, &firewall->malware, &match.request.package);
    return shape == SHAPE_METADATA ? listing_request(state) : judge_download(filter, state);
}

static void notify_fetched(struct package_exchange *state, const char *digest)
{
    const struct package *package = &state->query.request.package;
    struct record details = {.verdict = judge_version(state, &state->enforced),
                             .value = digest,
                             .bytes_received = state->size,
                             .published = state->published};
    package_exchange_notify(state, PACKAGE_FETCHED, package, details);
}

static enum filter_step firewall_response(struct filter *filter, struct exchange *exchange)
{
    struct package_exchange *state = *(struct package_exchange **)filter->state;
    unsigned status = exchange->response.status;
    if (!state)
        return FILTER_PASS;
    if (state->shape == SHAPE_METADATA)
        return listing_response(filter, state);
    if (status / 100 == 3 && (state->shape == SHAPE_DOWNLOAD || state->redirected))
        admit_redirect(state->firewall, exchange);
    if (state->shape != SHAPE_DOWNLOAD || state->query.request.preview ||
        !text_equal(exchange->request.method, "GET"))
        return FILTER_PASS;
    if (status == 200 && !state->firewall->shared && (state->digest = digest_stream_new()))
        filter->body_use = FILTER_BODY_OBSERVED;
    else if (status == 200 || status / 100 == 3)
        notify_fetched(state, NULL);
    return FILTER_PASS;
}

static bool firewall_body(struct filter *filter, struct exchange *exchange, struct cursor piece,
                          bool last, struct buffer *out)
{
    struct package_exchange *state = *(struct package_exchange **)filter->state;
    char digest[DIGEST_SIZE];
    (void)exchange, (void)out;
    digest_stream_add(state->digest, piece.at, piece.left);
    state->size += piece.left;
    if (last) {
        digest_stream_finish(state->digest, digest);
        notify_fetched(state, digest);
    }
    return true;
}

static void firewall_end(struct filter *filter, struct exchange *exchange)
{
    struct package_exchange *state = *(struct package_exchange **)filter->state;
    (void)exchange;
    if (!state)
        return;
    date_query_end(&state->query);
    metadata_job_free(state->job);
    free(state->digest);
    free(state);
}

const struct filter_ops package_filter = {
    .rank = FILTER_RANK_PACKAGES,
    .state_size = sizeof(struct package_exchange *),
    .request = firewall_request,
    .response = firewall_response,
    .body = firewall_body,
    .end = firewall_end,
};
