#include "proxy/dial/geoip.h"

#include "base/text.h"
#include <maxminddb.h>
#include <string.h>
#include <sys/stat.h>

#define DATABASES_MOST 16
#define SAMPLE_RECORDS 2000

struct geoip {
    MMDB_s databases[DATABASES_MOST];
    size_t count;
};

/* MaxMind and DB-IP nest these fields; conversions of other sources keep them flat. */
static const char *const country_paths[][3] = {
    {"country", "iso_code"}, {"registered_country", "iso_code"}, {"country_code"}, {"country"}};
static const char *const asn_paths[][3] = {
    {"autonomous_system_number"}, {"traits", "autonomous_system_number"}, {"asn"}};

static bool read_value(MMDB_entry_s *entry, const char *const *path, MMDB_entry_data_s *value)
{
    return MMDB_aget_value(entry, value, path) == MMDB_SUCCESS && value->has_data;
}

static bool is_capital(char c)
{
    return c >= 'A' && c <= 'Z';
}

static void read_country(MMDB_entry_s *entry, char country[3])
{
    for (size_t i = 0; i < COUNT_OF(country_paths) && !country[0]; i++) {
        MMDB_entry_data_s value;
        if (read_value(entry, country_paths[i], &value) &&
            value.type == MMDB_DATA_TYPE_UTF8_STRING && value.data_size == 2 &&
            is_capital(value.utf8_string[0]) && is_capital(value.utf8_string[1]))
            text_format(country, 3, "%.2s", value.utf8_string);
    }
}

static uint32_t number_of(const MMDB_entry_data_s *value)
{
    uint64_t number;
    switch (value->type) {
    case MMDB_DATA_TYPE_UINT16:
        return value->uint16;
    case MMDB_DATA_TYPE_UINT32:
        return value->uint32;
    case MMDB_DATA_TYPE_INT32:
        return value->int32 > 0 ? (uint32_t)value->int32 : 0;
    case MMDB_DATA_TYPE_UINT64:
        return value->uint64 <= UINT32_MAX ? (uint32_t)value->uint64 : 0;
    case MMDB_DATA_TYPE_UTF8_STRING: {
        size_t skip = value->data_size > 2 && memcmp(value->utf8_string, "AS", 2) == 0 ? 2 : 0;
        return text_number(value->utf8_string + skip, value->data_size - skip, UINT32_MAX, &number)
                   ? (uint32_t)number
                   : 0;
    }
    default:
        return 0;
    }
}

static void read_facts(MMDB_entry_s *entry, char country[3], uint32_t *asn)
{
    read_country(entry, country);
    for (size_t i = 0; i < COUNT_OF(asn_paths) && *asn == 0; i++) {
        MMDB_entry_data_s value;
        if (read_value(entry, asn_paths[i], &value))
            *asn = number_of(&value);
    }
}

void geoip_locate(const struct geoip *geoip, const struct address *address, char country[3],
                  uint32_t *asn)
{
    struct sockaddr_storage where;
    address_to_socket(address, 0, &where);
    country[0] = '\0';
    *asn = 0;
    for (size_t i = 0; i < geoip->count; i++) {
        int status;
        MMDB_lookup_result_s found =
            MMDB_lookup_sockaddr(&geoip->databases[i], (struct sockaddr *)&where, &status);
        if (status == MMDB_SUCCESS && found.found_entry)
            read_facts(&found.entry, country, asn);
    }
}

/* Reads some records to learn whether a database has countries or ASNs. The type in its metadata is
 * free text, and can't be relied on. */
static void sample(const MMDB_s *database, char country[3], uint32_t *asn)
{
    size_t seen = 0;
    for (uint32_t i = 0; i < database->metadata.node_count && seen < SAMPLE_RECORDS; i++) {
        MMDB_search_node_s node;
        if (MMDB_read_node(database, i, &node) != MMDB_SUCCESS)
            return;
        if (node.left_record_type == MMDB_RECORD_TYPE_DATA) {
            read_facts(&node.left_record_entry, country, asn);
            seen++;
        }
        if (node.right_record_type == MMDB_RECORD_TYPE_DATA) {
            read_facts(&node.right_record_entry, country, asn);
            seen++;
        }
    }
}

static bool check_coverage(const struct geoip *geoip, const struct policy_network *network,
                           struct error *error)
{
    bool wants_country = network->allowed_countries.count + network->denied_countries.count > 0;
    bool wants_asn = network->denied_asns.count > 0;
    char country[3] = "";
    uint32_t asn = 0;
    for (size_t i = 0; i < geoip->count && (wants_country || wants_asn); i++)
        sample(&geoip->databases[i], country, &asn);
    if (wants_country && !country[0])
        return fail(error, "no file has countries, which the country rules need; add a country or "
                           "city database");
    if (wants_asn && asn == 0)
        return fail(error, "no file has AS numbers, which deniedASNs needs; add an ASN database");
    return true;
}

static bool open_database(struct geoip *geoip, const char *written, const struct context *context,
                          struct error *error)
{
    char path[PATH_MAX];
    struct stat file;
    if (geoip->count == DATABASES_MOST)
        return fail(error, "list at most %d files", DATABASES_MOST);
    if (!context_expand(context, written, path, error))
        return false;
    if (stat(path, &file) != 0)
        return fail_errno(error, "can't open %s", path);
    int status = S_ISREG(file.st_mode) && file.st_size > 0
                     ? MMDB_open(path, MMDB_MODE_MMAP, &geoip->databases[geoip->count])
                     : MMDB_INVALID_METADATA_ERROR;
    if (status == MMDB_FILE_OPEN_ERROR)
        return fail_errno(error, "can't open %s", path);
    if (status != MMDB_SUCCESS)
        return fail(error, "%s is not an unpacked .mmdb file: %s", path, MMDB_strerror(status));
    geoip->count++;
    return true;
}

static bool open_databases(struct geoip *geoip, const struct rule_list *files, bool managed,
                           const struct context *context, struct error *error)
{
    for (size_t i = 0; i < files->count; i++)
        if (files->items[i].origin.managed == managed &&
            !open_database(geoip, files->items[i].text, context, error))
            return false;
    return true;
}

struct geoip *geoip_open(const struct policy_network *network, const struct context *context,
                         struct error *error)
{
    struct geoip *geoip = allocate(sizeof *geoip, error);
    if (!geoip)
        return NULL;
    if (open_databases(geoip, &network->geoip_databases, true, context, error) &&
        open_databases(geoip, &network->geoip_databases, false, context, error) &&
        check_coverage(geoip, network, error))
        return geoip;
    error_prefix(error, "network.geoipDatabases");
    geoip_free(geoip);
    return NULL;
}

void geoip_free(struct geoip *geoip)
{
    for (size_t i = 0; geoip && i < geoip->count; i++)
        MMDB_close(&geoip->databases[i]);
    free(geoip);
}
