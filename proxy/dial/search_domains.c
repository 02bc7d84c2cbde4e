#include "proxy/dial/search_domains.h"

#include "base/file.h"
#include "base/text.h"
#include <string.h>

#define RESOLV_CONF_MOST ((size_t)1 << 20)
#define SEARCH_DOMAINS_MOST 32

static void read_search_line(struct search_domains *domains, char *line)
{
    char *rest;
    line[strcspn(line, "#;")] = '\0';
    const char *word = strtok_r(line, " \t\r", &rest);
    if (!text_equal(word, "search") && !text_equal(word, "domain"))
        return;
    strvec_free(&domains->names); /* the last such line counts */
    while ((word = strtok_r(NULL, " \t\r", &rest)) && domains->names.count < SEARCH_DOMAINS_MOST)
        if (!text_equal(word, "."))
            strvec_add(&domains->names, word);
}

static void read_search_domains(struct search_domains *domains)
{
    AUTO_BUFFER struct buffer text = {0};
    struct error ignored;
    char *rest;
    strvec_free(&domains->names);
    if (!file_read(RESOLV_CONF, RESOLV_CONF_MOST, &text, &ignored) || text.size == 0) {
        domains->watch.looked = false;
        return;
    }
    for (char *line = strtok_r(text.data, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        read_search_line(domains, line);
}

const char *search_domains_get(struct search_domains *domains, size_t index)
{
    if (index == 0 && file_watch_changed(&domains->watch, RESOLV_CONF))
        read_search_domains(domains);
    return index < domains->names.count ? domains->names.items[index] : NULL;
}

void search_domains_free(struct search_domains *domains)
{
    strvec_free(&domains->names);
}
