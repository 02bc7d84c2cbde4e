#include "policy/fs/temporary_name.h"

#include "base/text.h"
#include <ctype.h>
#include <string.h>
#include <strings.h>

#define SEPARATORS ".-_"
#define SHORTEST_RANDOM 6 /* the XXXXXX of mkstemp(3) */

static bool is_word(const char *part, size_t length, const char *word)
{
    return length == strlen(word) && strncasecmp(part, word, length) == 0;
}

/* Random text changes between lower case, upper case and digits more often than words do, and has
 * capitals that start no word. */
static bool is_random(const char *part, size_t length)
{
    const unsigned char *text = (const unsigned char *)part;
    size_t oddities = 0;
    for (size_t i = 1; i < length; i++) {
        if (!isdigit(text[i]) != !isdigit(text[i - 1]))
            oddities++;
        else if (isupper(text[i]) && islower(text[i - 1]))
            oddities += i + 2 < length && islower(text[i + 1]) && islower(text[i + 2]) ? 1 : 3;
    }
    return length >= SHORTEST_RANDOM && oddities >= 3;
}

static bool is_temporary(const char *part, size_t length)
{
    static const char *const words[] = {"tmp", "temp", "lock", "new", "part", "swp"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (is_word(part, length, words[i]))
            return true;
    return length && (strspn(part, "0123456789") >= length || is_random(part, length));
}

size_t temporary_name_stem(const char *name)
{
    size_t end = strlen(name), stem = 0;
    for (size_t start = end; start > 1; start--) {
        if (!strchr(SEPARATORS, name[start - 1]))
            continue;
        if (!is_temporary(name + start, end - start))
            break;
        stem = end = start - 1;
    }
    return stem;
}

bool temporary_name_is_random(const char *name)
{
    /* What sed -i, Python's tempfile and mktemp(1) make, even if chance spells a word. */
    size_t size = strlen(name);
    bool plain = !strchr(name, '.');
    if ((plain && size == strlen("sedXXXXXX") && text_starts(name, "sed")) ||
        (plain && size == strlen("tmpXXXXXXXX") && text_starts(name, "tmp")) ||
        (size == strlen("tmp.XXXXXXXXXX") && text_starts(name, "tmp.")))
        return true;
    for (size_t length; *name; name += length + (name[length] != '\0'))
        if (is_random(name, length = strcspn(name, SEPARATORS)))
            return true;
    return false;
}
