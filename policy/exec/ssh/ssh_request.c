#include "policy/exec/ssh/ssh_request.h"

#include "base/path.h"
#include "base/text.h"
#include <string.h>
#include <strings.h>

#define PLAIN_OPTIONS "1246aACfgGkKMnNPqstTvVxXyY"
#define VALUED_OPTIONS "bBcDeEFiIJlLmoOpPQRSwW"

/* Options that are shorthand for a setting. A NULL `value` means the option's own argument. */
static const struct {
    char letter;
    enum ssh_keyword keyword;
    const char *value;
} settings[] = {
    {'l', SSH_USER},    {'p', SSH_PORT},    {'P', SSH_TAG},     {'J', SSH_PROXY_JUMP},
    {'L', SSH_FORWARD}, {'R', SSH_FORWARD}, {'D', SSH_FORWARD}, {'w', SSH_TUNNEL, "yes"},
};

struct option_reader {
    struct ssh_request *request;
    const struct shell_word *words;
    size_t count, at;
    bool old;
};

void ssh_request_free(struct ssh_request *request)
{
    ssh_config_free(&request->config);
}

static void apply_option(struct ssh_request *request, char letter, const char *value)
{
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (settings[i].letter == letter)
            ssh_config_add(&request->config, settings[i].keyword,
                           settings[i].value ? settings[i].value : value);
    if (letter == 'o')
        ssh_config_add_text(&request->config, value);
    if (letter == 'F')
        request->config_file = value;
    if (letter == 'W')
        request->relay = value;
    request->local |= letter == 'G' || letter == 'Q' || letter == 'V';
    request->controls |= letter == 'O';
    request->no_session |= letter == 'N';
    request->tagged |= letter == 'P';
}

static const char *next_word(struct option_reader *reading)
{
    if (reading->at == reading->count)
        return "";
    reading->request->unknown |= reading->words[reading->at].unknown;
    return reading->words[reading->at++].text;
}

static void read_letters(struct option_reader *reading, const char *letters)
{
    for (; *letters; letters++) {
        if (strchr(VALUED_OPTIONS, *letters) && !(reading->old && *letters == 'P')) {
            apply_option(reading->request, *letters, letters[1] ? letters + 1 : next_word(reading));
            return;
        }
        reading->request->strange |= !strchr(PLAIN_OPTIONS, *letters);
        apply_option(reading->request, *letters, "");
    }
}

static void read_options(struct option_reader *reading)
{
    while (reading->at < reading->count) {
        const char *word = reading->words[reading->at].text;
        if (word[0] != '-' || !word[1])
            return;
        next_word(reading);
        if (text_equal(word, "--"))
            return;
        read_letters(reading, word + 1);
    }
}

void ssh_request_aim(struct ssh_request *request, const char *destination, bool with_port)
{
    bool is_url = text_starts(destination, "ssh://");
    char *host = arena_text(&request->config.arena, destination + (is_url ? strlen("ssh://") : 0));
    if (!host) {
        request->config.problem = "out of memory";
        return;
    }
    char *at = strrchr(host, '@');
    if (at) {
        *at = '\0';
        ssh_config_add(&request->config, SSH_USER, host);
        host = at + 1;
    }
    request->alias = host;
    if (!is_url && !with_port)
        return;
    char *end = host + strcspn(host, host[0] == '[' ? "]" : ":/"), *rest = end + (*end == ']');
    request->alias += host[0] == '[';
    rest[strcspn(rest, "/")] = '\0';
    if (rest[0] == ':' && rest[1])
        ssh_config_add(&request->config, SSH_PORT, rest + 1);
    *end = '\0';
}

/* Options may follow the destination too, unless the word before it is `--`. */
void ssh_request_read(struct ssh_request *request, const struct shell_word *words, size_t count,
                      bool old)
{
    struct option_reader reading = {request, words, count, 1, old};
    read_options(&reading);
    if (reading.at == count)
        return;
    bool ended = text_equal(words[reading.at - 1].text, "--");
    ssh_request_aim(request, next_word(&reading), false);
    if (!ended)
        read_options(&reading);
    request->command = words + reading.at;
    request->command_count = count - reading.at;
}

void ssh_request_load(struct ssh_request *request, const char *home)
{
    struct ssh_config *config = &request->config;
    char path[PATH_MAX];
    if (!request->config_file) {
        if (*home && path_join(path, home, ".ssh/config"))
            ssh_config_add_file(config, path, false);
        ssh_config_add_file(config, SSH_SYSTEM_CONFIG, true);
    } else if (strcasecmp(request->config_file, "none") != 0 &&
               !ssh_config_add_file(config, request->config_file, false) && !config->problem) {
        config->problem = "the file given with -F can't be read";
    }
}
