#include "launcher/java_keystore.h"

#include "base/base64.h"
#include "base/path.h"
#include "base/text.h"
#include <arpa/inet.h>
#include <sys/types.h>

#include <sha1.h>
#include <unistd.h>

#define JKS_MAGIC 0xfeedfeed
#define JKS_VERSION 2
#define JKS_TRUSTED_CERTIFICATE 2
#define DER_LONG_LENGTH 0x82 /* two bytes follow */

static void add_store(const char *folder, const char *name, struct strvec *paths)
{
    char path[PATH_MAX], real[PATH_MAX];
    if (folder && *folder == '/' && path_join(path, folder, name) && access(path, R_OK) == 0 &&
        realpath(path, real) && !strvec_has(paths, real))
        strvec_add(paths, real);
}

static void add_stores_of(const char *home, struct strvec *paths)
{
    add_store(home, "lib/security/cacerts", paths);
    add_store(home, "jre/lib/security/cacerts", paths);
}

void java_keystore_find(const struct context *context, struct strvec *paths)
{
    const char *list = context_variable(context, "PATH");
    char path[PATH_MAX], home[PATH_MAX];
    add_store("/etc", "ssl/certs/java/cacerts", paths);
    add_store("/etc", "pki/java/cacerts", paths);
    add_stores_of(context_variable(context, "JAVA_HOME"), paths);
    while (path_list_next_absolute(&list, "java", path)) {
        if (access(path, X_OK) != 0)
            continue;
        if (realpath(path, home) && path_up(home) && path_up(home))
            add_stores_of(home, paths);
        return;
    }
}

static void add_java_text(struct buffer *out, const char *text)
{
    buffer_add_u16(out, (uint16_t)strlen(text));
    buffer_add_text(out, text);
}

static void add_jks_entry(struct buffer *entries, uint32_t *count, const void *der, size_t size)
{
    char alias[32];
    text_format(alias, sizeof alias, "picket-%u", (unsigned)++*count);
    buffer_add_u32(entries, JKS_TRUSTED_CERTIFICATE);
    add_java_text(entries, alias);
    buffer_add_u64(entries, 0); /* when it was added */
    add_java_text(entries, "X.509");
    buffer_add_blob(entries, der, size);
}

static bool copy_jks_entries(const struct buffer *store, struct buffer *entries, uint32_t *count)
{
    struct cursor in = cursor_over(store->data, store->size);
    if (cursor_u32(&in) != JKS_MAGIC || cursor_u32(&in) != JKS_VERSION)
        return false;
    uint32_t stored = cursor_u32(&in);
    if (in.failed || in.left < SHA1_DIGEST_LENGTH)
        return false;
    *count = stored;
    buffer_add(entries, in.at, in.left - SHA1_DIGEST_LENGTH);
    return true;
}

/* Each certificate follows the identifier x509Certificate, as an OCTET STRING inside a [0]. */
static bool copy_pkcs12_entries(const struct buffer *store, struct buffer *entries, uint32_t *count)
{
    static const uint8_t marker[] = {0x06, 0x0a, 0x2a, 0x86, 0x48, 0x86, 0xf7,
                                     0x0d, 0x01, 0x09, 0x16, 0x01, 0xa0, DER_LONG_LENGTH};
    struct cursor in = cursor_over(store->data, store->size);
    for (const uint8_t *at; in.left && (at = memmem(in.at, in.left, marker, sizeof marker));) {
        (void)cursor_bytes(&in, (size_t)(at - in.at) + sizeof marker + sizeof(uint16_t));
        if (cursor_u8(&in) != 0x04 || cursor_u8(&in) != DER_LONG_LENGTH)
            return false;
        struct cursor der = cursor_slice(&in, cursor_u16(&in));
        if (der.failed || in.failed)
            return false;
        add_jks_entry(entries, count, der.at, der.left);
    }
    return *count > 0;
}

static bool add_pem_entry(const char *pem, struct buffer *entries, uint32_t *count)
{
    AUTO_BUFFER struct buffer digits = {0};
    for (const char *at = pem + strcspn(pem, "\n"); *at && *at != '-'; at++)
        if (*at != '\n')
            buffer_add_char(&digits, *at);
    AUTO_FREE char *der = malloc(digits.size + 1);
    size_t size = der ? base64_decode(buffer_text(&digits), digits.size, der, digits.size) : 0;
    add_jks_entry(entries, count, der, size);
    return size && !digits.failed;
}

/* The format's checksum starts with the store's password in UTF-16, and a fixed phrase. */
static void add_jks_checksum(struct buffer *out)
{
    static const char prefix[] = "\0c\0h\0a\0n\0g\0e\0i\0t"
                                 "Mighty Aphrodite";
    uint8_t digest[SHA1_DIGEST_LENGTH];
    SHA1_CTX hash;
    SHA1Init(&hash);
    SHA1Update(&hash, (const uint8_t *)prefix, sizeof prefix - 1);
    SHA1Update(&hash, (const uint8_t *)buffer_text(out), out->size);
    SHA1Final(digest, &hash);
    buffer_add(out, digest, sizeof digest);
}

bool java_keystore_extend(const struct buffer *store, const char *pem, struct buffer *out)
{
    uint32_t count = 0;
    buffer_add_u32(out, JKS_MAGIC);
    buffer_add_u32(out, JKS_VERSION);
    const size_t count_at = out->size;
    buffer_add_u32(out, 0);
    if (!(copy_jks_entries(store, out, &count) || copy_pkcs12_entries(store, out, &count)) ||
        !add_pem_entry(pem, out, &count) || out->failed)
        return false;
    count = htonl(count);
    memcpy(out->data + count_at, &count, sizeof count);
    add_jks_checksum(out);
    return !out->failed;
}
