#include "base/json/json_walk.h"

#include <stdlib.h>
#include <string.h>

struct json_walk json_walk_over(const char *text, size_t size)
{
    size_t mark = size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    return (struct json_walk){.at = text + mark, .end = text + size};
}

char json_walk_peek(struct json_walk *walk)
{
    for (; !walk->failed && walk->at < walk->end; walk->at++)
        if (*walk->at != ' ' && *walk->at != '\n' && *walk->at != '\r' && *walk->at != '\t')
            return *walk->at;
    return '\0';
}

static bool json_take(struct json_walk *walk, char wanted)
{
    bool found = json_walk_peek(walk) == wanted;
    walk->at += found;
    return found;
}

void json_walk_enter(struct json_walk *walk, char bracket)
{
    walk->failed |= !json_take(walk, bracket);
    walk->first = true;
}

static bool json_next(struct json_walk *walk, char closing)
{
    bool first = walk->first;
    walk->first = false;
    if (json_take(walk, closing))
        return false;
    walk->failed |= !first && !json_take(walk, ',');
    walk->failed |= !json_walk_peek(walk);
    walk->item = walk->at;
    return !walk->failed;
}

bool json_walk_element(struct json_walk *walk)
{
    return json_next(walk, ']');
}

bool json_walk_member(struct json_walk *walk, char *key, size_t size)
{
    if (!json_next(walk, '}'))
        return false;
    walk->failed |= *walk->at != '"';
    json_walk_text(walk, key, size);
    walk->failed |= !json_take(walk, ':');
    return !walk->failed;
}

/* A quote ends the string unless an odd number of backslashes comes before it. */
static void json_skip_string(struct json_walk *walk)
{
    const char *from = walk->at + 1;
    for (const char *quote; (quote = memchr(from, '"', (size_t)(walk->end - from)));) {
        const char *run = quote;
        while (run > from && run[-1] == '\\')
            run--;
        from = quote + 1;
        if ((quote - run) % 2 == 0) {
            walk->at = from;
            return;
        }
    }
    walk->failed = true;
}

/* Decodes the character at `*at` and moves on. Returns 0 for most that are not printable. */
static unsigned long json_character(const char **at, const char *end)
{
    char digits[5] = "";
    unsigned char byte = (unsigned char)*(*at)++;
    if (byte != '\\')
        return byte;
    byte = (unsigned char)*(*at)++;
    if (byte != 'u' || end - *at < 4)
        return byte == '"' || byte == '\\' || byte == '/' ? byte : 0;
    memcpy(digits, *at, 4);
    *at += 4;
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? strtoul(digits, NULL, 16) : 0;
}

void json_walk_text(struct json_walk *walk, char *out, size_t size)
{
    bool is_string = json_walk_peek(walk) == '"';
    const char *start = walk->at;
    size_t length = 0;
    json_walk_skip(walk);
    *out = '\0';
    if (!is_string || walk->failed)
        return;
    for (const char *at = start + 1, *end = walk->at - 1; at < end;) {
        unsigned long code = length + 1 < size ? json_character(&at, end) : 0;
        if (code < ' ' || code > '~') {
            length = 0;
            break;
        }
        out[length++] = (char)code;
    }
    out[length] = '\0';
}

static void json_skip_scalar(struct json_walk *walk)
{
    static const char *const words[] = {"true", "false", "null"};
    const char *start = walk->at;
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        size_t length = strlen(words[i]);
        if ((size_t)(walk->end - start) >= length && memcmp(start, words[i], length) == 0) {
            walk->at += length;
            return;
        }
    }
    while (walk->at < walk->end && *walk->at && strchr("0123456789+-.eE", *walk->at))
        walk->at++;
    walk->failed |= walk->at == start;
}

// NOLINTNEXTLINE(misc-no-recursion): JSON_WALK_MAX_DEPTH bounds it
static void json_skip_value(struct json_walk *walk, unsigned depth)
{
    char first = json_walk_peek(walk), key[1];
    walk->failed |= !first || depth > JSON_WALK_MAX_DEPTH;
    if (walk->failed)
        return;
    if (first == '"') {
        json_skip_string(walk);
    } else if (first == '{' || first == '[') {
        json_walk_enter(walk, first);
        while (first == '{' ? json_walk_member(walk, key, sizeof key) : json_walk_element(walk))
            json_skip_value(walk, depth + 1);
    } else {
        json_skip_scalar(walk);
    }
}

void json_walk_skip(struct json_walk *walk)
{
    const char *item = walk->item;
    json_skip_value(walk, 0);
    walk->item = item;
}

bool json_walk_done(struct json_walk *walk)
{
    return !json_walk_peek(walk) && !walk->failed && walk->at == walk->end;
}
