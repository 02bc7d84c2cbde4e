#include "tests/support/unit.h"

#include "netns/ports.h"
#include <string.h>

/* `expected` is the parsed mappings as text or, if parsing must fail, the error. */
static void expect(const char *first, const char *second, const char *expected, bool parses)
{
    AUTO_STRVEC struct strvec specs = {0};
    AUTO_BUFFER struct buffer text = {0};
    struct port_maps maps = {0};
    struct error error = {0};
    strvec_add_each(&specs, first, second);
    bool parsed = ports_parse(&maps, &specs, &error);
    for (size_t i = 0; i < maps.count; i++) {
        char outer[ENDPOINT_TEXT_SIZE];
        port_map_format(&maps.items[i], outer);
        buffer_printf(&text, "%s%s>%u", i ? " " : "", outer, maps.items[i].inner);
    }
    ports_free(&maps);
    if (parsed != parses ||
        (parsed ? strcmp(buffer_text(&text), expected) != 0 : !strstr(error.text, expected)))
        fail_msg("%s gave: %s", first, parsed ? buffer_text(&text) : error.text);
}

static void every_form_parses(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"3000", "127.0.0.1:3000>3000"},
        {"65535", "127.0.0.1:65535>65535"},
        {"0.0.0.0:80", "0.0.0.0:80>80"},
        {"LocalHost:80", "127.0.0.1:80>80"},
        {"[::]:80", "[::]:80>80"},
        {"[::ffff:192.0.2.1]:80", "192.0.2.1:80>80"},
        {"8080:3000", "127.0.0.1:8080>3000"},
        {"[::1]:8080:3000", "[::1]:8080>3000"},
        {"3000-3001", "127.0.0.1:3000>3000 127.0.0.1:3001>3001"},
        {"192.0.2.1:1-2:65534-65535", "192.0.2.1:1>65534 192.0.2.1:2>65535"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        expect(rows[i][0], NULL, rows[i][1], true);
}

static void a_malformed_port_gets_an_error_that_names_the_mistake(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"", "write PORT"},
        {"http", "write PORT"},
        {"-1", "write PORT"},
        {"80-", "write PORT"},
        {":80", "write PORT"},
        {"80:", "write PORT"},
        {"::1:80", "write PORT"},
        {"[::1]", "write PORT"},
        {"1:2:3", "write PORT"},
        {"80/udp", "write PORT"},
        {"0", "from 1 to 65535"},
        {"65536", "from 1 to 65535"},
        {"99999999999999999999999", "from 1 to 65535"},
        {"90-80", "from the lower port"},
        {"1-2:3", "differ in length"},
        {"a.test:80", "not an IP address"},
        {"[192.0.2.1]:80", "not an IP address"},
        {"1-1025", "at most 1024"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        expect(rows[i][0], NULL, rows[i][1], false);
}

static void a_repeat_counts_once_but_a_port_has_one_destination(void **state)
{
    (void)state;
    expect("80", "127.0.0.1:80:80", "127.0.0.1:80>80", true);
    expect("80", "[::1]:80:81", "127.0.0.1:80>80 [::1]:80>81", true);
    expect("80", "80:81", "already leads to 80", false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_parses),
        cmocka_unit_test(a_malformed_port_gets_an_error_that_names_the_mistake),
        cmocka_unit_test(a_repeat_counts_once_but_a_port_has_one_destination),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
