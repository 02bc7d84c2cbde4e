/* Hides refused versions from a package's metadata. */
#include "base/text.h"
#include "proxy/packages/package_exchange.h"

#define MAX_REPORTED 8
/* How many versions of one module are dated in search of one that is old enough. */
#define MAX_DATING_ROUNDS 32

static bool may_hide_any(struct package_case *judged)
{
    struct verdict of_any_version = package_case_judge(judged, "0.0.0-0.any", PACKAGE_DATE_PENDING);
    return judged->deny_count || judged->malware.left || !verdict_allows(&of_any_version);
}

/* A 304 would bring back a copy from which nothing is hidden. */
static void ask_for_whole_document(struct http_fields *fields)
{
    static const char *const conditions[] = {"If-None-Match", "If-Modified-Since", "If-Range",
                                             "Range"};
    const char *encodings = http_fields_get(fields, "Accept-Encoding");
    http_fields_set(fields, "Accept-Encoding",
                    encodings && strstr(encodings, "gzip") ? "gzip" : "identity");
    for (size_t i = 0; i < COUNT_OF(conditions); i++)
        http_fields_remove(fields, conditions[i]);
}

enum filter_step listing_request(struct package_exchange *state)
{
    struct http_request *request = &state->exchange->request;
    const struct package_rules *rules = state->enforced.rules;
    const struct ecosystem *ecosystem = state->enforced.package.ecosystem;
    struct verdict verdict = package_case_judge(&state->enforced, "", PACKAGE_DATE_PENDING);
    if (!verdict_allows(&verdict) && !ecosystem->yanks)
        return package_exchange_deny(state, verdict, &state->enforced.package);
    /* npm edits such a copy and puts it back, which would unpublish what is hidden. */
    bool for_editing = !rules->section->read_only.on && strstr(request->path, "?write=true");
    if (for_editing || !text_equal(request->method, "GET") || !may_hide_any(&state->enforced)) {
        state->shape = SHAPE_READ;
        return FILTER_PASS;
    }
    const char *accept = http_fields_get(&request->fields, "Accept");
    if (rules->minimum_age && accept && strstr(accept, "application/vnd.npm."))
        http_fields_set(&request->fields, "Accept", "application/json");
    ask_for_whole_document(&request->fields);
    return FILTER_PASS;
}

static struct verdict judge_release(struct package_exchange *state, const struct release *release)
{
    bool pending = state->enforced.package.ecosystem->dates_apart && !release->published;
    return package_case_judge(&state->enforced, release->version,
                              pending ? PACKAGE_DATE_PENDING : release->published);
}

/* The release that a resolver would prefer among those that are not hidden, or NULL. */
static struct release *newest_shown(const struct metadata_job *job)
{
    const struct ecosystem *ecosystem = job->package.ecosystem;
    struct release *best = NULL;
    bool best_is_stable = false;
    for (size_t i = job->releases.count; i-- > 0;) {
        struct release *release = &job->releases.items[i];
        if (release->hidden || !*release->version ||
            (best_is_stable && text_equal(release->version, best->version)))
            continue;
        bool stable = !ecosystem->is_prerelease(release->version);
        if (!best || stable > best_is_stable ||
            (stable == best_is_stable && ecosystem->compare(release->version, best->version) > 0)) {
            best = release;
            best_is_stable = stable;
        }
    }
    return best;
}

/* Where each version has a document of its own, they are dated from the newest down, until one is
 * old enough. Returns false while one is being fetched. */
static bool date_newest(struct filter *filter, struct package_exchange *state)
{
    struct date_query *query = &state->query;
    for (int64_t published = query->published;; state->rounds++) {
        if (state->undated) {
            state->undated->published = published;
            state->undated->hidden = judge_release(state, state->undated).outcome == VERDICT_DENY;
            if (!state->undated->hidden)
                return true;
        }
        state->undated = state->rounds < MAX_DATING_ROUNDS ? newest_shown(state->job) : NULL;
        if (!state->undated || judge_release(state, state->undated).outcome != VERDICT_ASK)
            return true;
        text_copy(query->request.package.version, PACKAGE_VERSION_SIZE, state->undated->version);
        published = dates_recall(&state->firewall->dates, query);
        if (published == PACKAGE_DATE_PENDING) {
            state->rounds++;
            dates_fetch(&state->firewall->dates, filter, query);
            return false;
        }
    }
}

/* Registries list the latest uploads last. A version is held back if it would have been chosen. */
static void report_hidden(struct package_exchange *state, const struct release *shown)
{
    const struct releases *releases = &state->job->releases;
    const struct ecosystem *ecosystem = state->job->package.ecosystem;
    const char *previous = NULL;
    for (size_t i = releases->count, held = 0, others = 0; i-- > 0 && held < MAX_REPORTED;) {
        const struct release *release = &releases->items[i];
        if (!release->hidden || text_equal(release->version, previous))
            continue;
        previous = release->version;
        bool is_held = !ecosystem->is_prerelease(release->version) &&
                       (!shown || ecosystem->compare(release->version, shown->version) > 0);
        if (++*(is_held ? &held : &others) > MAX_REPORTED)
            continue;
        struct record details = {.verdict = judge_release(state, release),
                                 .published = release->published};
        package_exchange_notify(state, is_held ? PACKAGE_HELD : PACKAGE_HIDDEN,
                                &state->enforced.package, details);
    }
}

static enum filter_step deny_unusable(struct package_exchange *state, const char *problem)
{
    state->query.request.package.version[0] = '\0';
    return package_exchange_deny(state, package_exchange_unusable(state, problem),
                                 &state->query.request.package);
}

static void on_job_done(void *exchange)
{
    exchange_resume(exchange);
}

/* An HTML index has no dates and is passed on as it is. Its files are judged all the same. */
static enum filter_step start_scan(struct package_exchange *state)
{
    struct exchange *exchange = state->exchange;
    struct held_body *body = &exchange->response_body;
    const char *type = http_fields_get(&exchange->response.fields, "Content-Type");
    if (exchange->response.status != 200 ||
        (state->enforced.package.ecosystem == &ecosystem_pypi && type && strstr(type, "html")))
        return FILTER_PASS;
    if (body->bytes.size > METADATA_MAX_BYTES ||
        (exchange->response.framing.has_length &&
         exchange->response.framing.length > METADATA_MAX_BYTES))
        return deny_unusable(state, METADATA_TOO_LARGE);
    if (!body->complete)
        return exchange_hold(exchange, METADATA_MAX_BYTES + 1);
    state->job = metadata_scan(state->firewall->dates.thread, &state->query.request.package,
                               &exchange->response, &body->bytes, on_job_done, exchange);
    return state->job ? FILTER_PAUSE : deny_unusable(state, "picket ran out of memory");
}

/* A client must not keep a document that is true only of this policy, and only for now. */
static enum filter_step pass_document(struct package_exchange *state)
{
    static const char *const outdated[] = {"Content-Encoding", "ETag", "Last-Modified", "Expires"};
    struct exchange *exchange = state->exchange;
    struct metadata_job *job = state->job;
    for (size_t i = 0; job->rewriting && i < COUNT_OF(outdated); i++)
        http_fields_remove(&exchange->response.fields, outdated[i]);
    if (job->rewriting)
        http_fields_set(&exchange->response.fields, "Cache-Control", "no-store");
    exchange->response_body.bytes = job->body;
    job->body = (struct buffer){0};
    dates_keep(&state->firewall->dates, &state->query, &job->releases);
    metadata_job_free(job);
    state->job = NULL;
    return FILTER_PASS;
}

enum filter_step listing_response(struct filter *filter, struct package_exchange *state)
{
    struct metadata_job *job = state->job;
    if (!job)
        return start_scan(state);
    if (job->problem)
        return deny_unusable(state, job->problem);
    if (job->rewriting)
        return pass_document(state);
    struct release *items = job->releases.items, *end = items + job->releases.count;
    for (struct release *release = items; !state->undated && release < end; release++)
        release->hidden = judge_release(state, release).outcome == VERDICT_DENY;
    if (job->package.ecosystem->dates_apart && !date_newest(filter, state))
        return FILTER_PAUSE;
    while (end > items && !end[-1].hidden)
        end--;
    if (end == items)
        return pass_document(state);
    const struct release *shown = newest_shown(job);
    if (!shown && !job->package.ecosystem->yanks) {
        state->published = end[-1].published;
        return package_exchange_deny(state, judge_release(state, &end[-1]),
                                     &state->enforced.package);
    }
    report_hidden(state, shown);
    metadata_rewrite(state->firewall->dates.thread, job);
    return FILTER_PAUSE;
}
