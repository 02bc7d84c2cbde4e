#include "proxy/packages/dates.h"

#include "base/clock.h"
#include "base/text.h"
#include "proxy/filter/side_request.h"

/* What an entry of the table costs, counted in releases. */
#define DOCUMENT_WEIGHT 200

struct dated_document {
    struct table_key key;
    struct releases releases;
    char source[];
};

struct date_lookup {
    struct table_key key;
    struct buffer name; /* the source, a NUL and the credentials */
    struct dates *dates;
    struct package package;
    struct date_query *waiting;
    struct metadata_job *job;
};

/* Where the document that dates a query is. */
struct date_source {
    struct endpoint target;
    struct buffer url;
    size_t path_start;
};

static void date_source_free(struct date_source *source)
{
    buffer_free(&source->url);
}

#define AUTO_DATE_SOURCE __attribute__((cleanup(date_source_free)))

static bool locate_source(const struct date_query *query, struct date_source *source)
{
    AUTO_BUFFER struct buffer path = {0};
    const struct http_request *request = &query->exchange->request;
    char endpoint[ENDPOINT_TEXT_SIZE];
    source->target = request->target;
    registry_locate_dates(query->registry, &query->request.package, request->secure,
                          &source->target, &path);
    endpoint_format(&source->target, endpoint);
    buffer_printf(&source->url, "%s://%s", request->secure ? "https" : "http", endpoint);
    source->path_start = source->url.size;
    buffer_add_text(&source->url, buffer_text(&path));
    return !path.failed && !source->url.failed;
}

static void drop_documents(struct dates *dates)
{
    for (size_t i = 0; i < dates->documents.capacity; i++) {
        struct dated_document *document = (struct dated_document *)dates->documents.items[i];
        if (document)
            releases_free(&document->releases);
        free(document);
    }
    table_free(&dates->documents);
    dates->documents = (struct table){0};
    dates->release_count = 0;
    dates->since_ms = clock_ms();
}

static void keep_document(struct dates *dates, const char *source, struct releases *releases)
{
    size_t length = strlen(source);
    if (dates->release_count > DATES_MAX_RELEASES || !dates->documents.count)
        drop_documents(dates);
    struct dated_document *document = table_find(&dates->documents, source, length);
    if (!document) {
        if (!(document = calloc(1, sizeof *document + length)))
            return;
        document->key = (struct table_key){memcpy(document->source, source, length), length};
        if (!table_add(&dates->documents, &document->key)) {
            free(document);
            return;
        }
        dates->release_count += DOCUMENT_WEIGHT;
    }
    dates->release_count = dates->release_count - document->releases.count + releases->count;
    releases_free(&document->releases);
    document->releases = *releases;
    *releases = (struct releases){0};
}

void dates_keep(struct dates *dates, const struct date_query *query, struct releases *releases)
{
    AUTO_DATE_SOURCE struct date_source source = {0};
    if (!query->request.package.ecosystem->dates_apart && locate_source(query, &source))
        keep_document(dates, source.url.data, releases);
}

int64_t dates_recall(struct dates *dates, const struct date_query *query)
{
    AUTO_DATE_SOURCE struct date_source source = {0};
    if (!locate_source(query, &source))
        return PACKAGE_DATE_PENDING;
    if (clock_ms() - dates->since_ms > DATES_MAX_AGE_MS)
        drop_documents(dates);
    const struct dated_document *document =
        table_find(&dates->documents, source.url.data, source.url.size);
    const struct release *release =
        document ? releases_find(&document->releases, &query->request) : NULL;
    int64_t published = release && release->published
                            ? release->published
                            : known_dates_find(&dates->known, &query->request, source.url.data);
    return published ? published : PACKAGE_DATE_PENDING;
}

void dates_note(struct dates *dates, const struct date_query *query, int64_t published)
{
    AUTO_DATE_SOURCE struct date_source source = {0};
    if (published > 0 && locate_source(query, &source))
        known_dates_add(&dates->known, &query->request, source.url.data, published);
}

static void free_lookup(struct date_lookup *lookup)
{
    metadata_job_free(lookup->job);
    buffer_free(&lookup->name);
    free(lookup);
}

/* `response` is the registry's refusal, or NULL. */
static void finish_lookup(struct date_lookup *lookup, const char *problem,
                          const struct http_response *response)
{
    const char *challenge =
        response ? http_fields_get(&response->fields, "WWW-Authenticate") : NULL;
    for (struct date_query *query = lookup->waiting; query; query = query->next) {
        const struct release *release =
            problem ? NULL : releases_find(&lookup->job->releases, &query->request);
        query->lookup = NULL;
        query->published = release ? release->published : 0;
        query->status = response ? response->status : 0;
        query->challenge = challenge ? strdup(challenge) : NULL;
        text_copy(query->problem, sizeof query->problem, problem ? problem : "");
        exchange_resume(query->exchange);
    }
    if (!problem)
        keep_document(lookup->dates, lookup->name.data, &lookup->job->releases);
    table_remove(&lookup->dates->lookups, &lookup->key);
    free_lookup(lookup);
}

static void on_document_scanned(void *argument)
{
    struct date_lookup *lookup = argument;
    finish_lookup(lookup, lookup->job->problem, NULL);
}

static void on_document_fetched(void *argument, const struct side_result *result)
{
    struct date_lookup *lookup = argument;
    char problem[64];
    if (result->failure) {
        finish_lookup(lookup, result->failure, NULL);
    } else if (result->response->status != 200) {
        text_format(problem, sizeof problem, "the registry answered %u", result->response->status);
        finish_lookup(lookup, problem, result->response);
    } else {
        lookup->job = metadata_scan(lookup->dates->thread, &lookup->package, result->response,
                                    result->body, on_document_scanned, lookup);
        if (!lookup->job)
            finish_lookup(lookup, "picket ran out of memory", NULL);
    }
}

/* The client's credentials go only to the server that it sent them to. */
static void choose_fields(const struct date_query *query, const struct endpoint *target,
                          struct http_fields *fields, struct buffer *name)
{
    static const char *const credentials[] = {"Authorization", "Private-Token", "Job-Token",
                                              "X-JFrog-Art-Api"};
    const struct http_request *request = &query->exchange->request;
    const char *accept = query->request.package.ecosystem->accept;
    bool same =
        host_equal(&target->host, &request->target.host) && target->port == request->target.port;
    for (size_t i = 0; same && i < COUNT_OF(credentials); i++) {
        const char *value = http_fields_get(&request->fields, credentials[i]);
        buffer_add_string(name, value);
        if (value)
            http_fields_set(fields, credentials[i], value);
    }
    http_fields_set(fields, "Accept", accept ? accept : "*/*");
    http_fields_set(fields, "Accept-Encoding", "gzip");
    http_fields_set(fields, "User-Agent", "picket/" PICKET_VERSION);
}

static struct date_lookup *start_lookup(struct dates *dates, const struct filter *filter,
                                        const struct date_query *query,
                                        const struct side_query *side, struct buffer *name)
{
    struct date_lookup *lookup = malloc(sizeof *lookup);
    if (!lookup)
        return NULL;
    *lookup = (struct date_lookup){{name->data, name->size}, *name, dates, query->request.package};
    *name = (struct buffer){0};
    if (table_add(&dates->lookups, &lookup->key)) {
        if (side_request_start(filter, query->exchange, side, on_document_fetched, lookup))
            return lookup;
        table_remove(&dates->lookups, &lookup->key);
    }
    free_lookup(lookup);
    return NULL;
}

void dates_fetch(struct dates *dates, const struct filter *filter, struct date_query *query)
{
    AUTO_DATE_SOURCE struct date_source source = {0};
    AUTO_BUFFER struct buffer name = {0};
    struct http_fields fields = {0};
    date_query_end(query);
    if (locate_source(query, &source)) {
        struct side_query side = {source.url.data + source.path_start, &fields, METADATA_MAX_BYTES,
                                  query->registry->files_only ? &source.target : NULL};
        buffer_add(&name, source.url.data, source.url.size + 1);
        choose_fields(query, &source.target, &fields, &name);
        if (!name.failed && !(query->lookup = table_find(&dates->lookups, name.data, name.size)))
            query->lookup = start_lookup(dates, filter, query, &side, &name);
    }
    http_fields_free(&fields);
    if (query->lookup) {
        query->next = query->lookup->waiting;
        query->lookup->waiting = query;
        return;
    }
    query->published = 0;
    text_copy(query->problem, sizeof query->problem, "picket ran out of memory");
    exchange_resume(query->exchange);
}

void date_query_end(struct date_query *query)
{
    if (query->lookup) {
        struct date_query **link = &query->lookup->waiting;
        while (*link != query)
            link = &(*link)->next;
        *link = query->next;
    }
    free(query->challenge);
    query->lookup = NULL;
    query->challenge = NULL;
}

void dates_close(struct dates *dates)
{
    for (size_t i = 0; i < dates->lookups.capacity; i++)
        if (dates->lookups.items[i])
            free_lookup((struct date_lookup *)dates->lookups.items[i]);
    table_free(&dates->lookups);
    drop_documents(dates);
    known_dates_close(&dates->known);
    metadata_thread_free(dates->thread);
}
