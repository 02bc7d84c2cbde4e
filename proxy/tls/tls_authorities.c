/* The CAs and certificate revocation lists (CRLs) against which client certificates are
 * verified. */
#include "base/file.h"
#include "policy/core/record.h"
#include "proxy/tls/tls_library.h"
#include <string.h>
#include <time.h>

#define FILE_LIMIT ((size_t)64 << 20)

static int entry_count(const struct tls_context *context)
{
    return context->api.OPENSSL_sk_num(context->authorities);
}

/* An entry holds a certificate, a CRL, or both. */
static const X509_INFO *entry_at(const struct tls_context *context, int index)
{
    return context->api.OPENSSL_sk_value(context->authorities, index);
}

static size_t list_count(const struct tls_context *context)
{
    size_t count = 0;
    for (int i = 0; i < entry_count(context); i++)
        count += entry_at(context, i)->crl != NULL;
    return count;
}

static bool is_revoked(const struct tls_context *context, X509 *certificate)
{
    for (int i = 0; i < entry_count(context); i++) {
        X509_CRL *list = entry_at(context, i)->crl;
        if (list && context->api.X509_CRL_get0_by_cert(list, NULL, certificate) == 1)
            return true;
    }
    return false;
}

/* Also checks every certificate in the chain against every CRL. OpenSSL checks only the leaf, and
 * against only one CRL of its issuer. X509_V_FLAG_CRL_CHECK_ALL would check the chain, but it
 * demands a current CRL from every CA, and an offline root seldom has one. */
static int verify_chain(X509_STORE_CTX *check, void *argument)
{
    const struct tls_context *context = argument;
    const struct openssl *api = &context->api;
    if (api->X509_verify_cert(check) != 1)
        return 0;
    const OPENSSL_STACK *chain = (const void *)api->X509_STORE_CTX_get0_chain(check);
    for (int depth = 0; depth < api->OPENSSL_sk_num(chain); depth++) {
        if (is_revoked(context, api->OPENSSL_sk_value(chain, depth))) {
            api->X509_STORE_CTX_set_error(check, X509_V_ERR_CERT_REVOKED);
            return 0;
        }
    }
    return 1;
}

/* Detects parts that are not PEM text: UTF-16 contains NULs, and DER contains the tag byte of an
 * object identifier. */
static bool has_binary(const struct buffer *text)
{
    size_t size = text->size;
    while (size && !text->data[size - 1])
        size--;
    return size && (memchr(text->data, '\0', size) || memchr(text->data, V_ASN1_OBJECT, size));
}

/* Blanks out UTF-8 byte order marks. A file made by concatenating others can have them anywhere. */
static void blank_marks(struct buffer *text)
{
    static const char mark[] = "\xef\xbb\xbf";
    for (char *at = text->data; at && (at = strstr(at, mark));)
        memset(at, '\n', strlen(mark));
}

/* True if the line begins a CRL, or a container that may hold one. */
static bool begins_list(const char *line, size_t length)
{
    static const char *const starts[] = {"-BEGIN X509 CRL", "-BEGIN CRL", "-BEGIN CMS",
                                         "-BEGIN PKCS7", "-BEGIN PKCS #7"};
    for (size_t i = 0; *line != '#' && i < COUNT_OF(starts); i++)
        if (memmem(line, length, starts[i], strlen(starts[i])))
            return true;
    return false;
}

static size_t lists_written(const struct buffer *text)
{
    size_t count = 0;
    for (const char *line = buffer_text(text); *line; line += *line == '\n') {
        size_t length = strcspn(line, "\n");
        count += begins_list(line, length);
        line += length;
    }
    return count;
}

/* OpenSSL silently skips whatever it doesn't recognise as PEM, and a skipped CRL would revoke
 * nobody. So the number of CRLs that it read must equal the number in the text. */
static bool parse(struct tls_context *context, struct buffer *text, struct error *error)
{
    const struct openssl *api = &context->api;
    if (has_binary(text))
        return fail(error, "part of it is not PEM text; convert a CRL with "
                           "`openssl crl -inform DER`, and save the file as UTF-8");
    blank_marks(text);
    BIO *in = api->BIO_new_mem_buf(buffer_text(text), (int)text->size);
    if (!in)
        return fail_memory(error);
    context->authorities = (void *)api->PEM_X509_INFO_read_bio(in, NULL, tls_no_passphrase, NULL);
    api->BIO_free(in);
    if (!context->authorities)
        return fail(error, "%s; it must hold PEM certificates", tls_failure(api, "unknown cause"));
    return list_count(context) == lists_written(text) ||
           fail(error,
                "a CRL in it can't be read; it must start with the line "
                "-----BEGIN " PEM_STRING_X509_CRL
                "-----, with no indent (to convert PKCS #7, use `openssl pkcs7 -print_certs`)");
}

static bool install(struct tls_context *context, struct error *error)
{
    const struct openssl *api = &context->api;
    X509_STORE *store = api->SSL_CTX_get_cert_store(context->shared);
    bool added = !list_count(context) || api->X509_STORE_set_flags(store, X509_V_FLAG_CRL_CHECK);
    bool any = false;
    for (int i = 0; added && i < entry_count(context); i++) {
        const X509_INFO *entry = entry_at(context, i);
        any |= entry->x509 != NULL;
        added = (!entry->crl || api->X509_STORE_add_crl(store, entry->crl)) &&
                (!entry->x509 || (api->X509_STORE_add_cert(store, entry->x509) &&
                                  api->SSL_CTX_add_client_CA(context->shared, entry->x509)));
    }
    if (!added)
        return fail(error, "%s", tls_failure(api, "out of memory"));
    api->SSL_CTX_set_cert_verify_callback(context->shared, verify_chain, context);
    api->SSL_CTX_set_verify(context->shared, SSL_VERIFY_PEER, NULL);
    return any || fail(error, "it must hold PEM certificates");
}

bool tls_trust_clients(struct tls_context *context, const char *path, struct error *error)
{
    AUTO_BUFFER struct buffer text = {.limit = FILE_LIMIT + 1};
    return (file_read(path, FILE_LIMIT, &text, error) && parse(context, &text, error) &&
            install(context, error)) ||
           fail_within(error, "can't use %s", path);
}

void tls_free_authorities(struct tls_context *context)
{
    const struct openssl *api = &context->api;
    if (!context->authorities)
        return;
    for (int i = 0; i < entry_count(context); i++)
        api->X509_INFO_free(api->OPENSSL_sk_value(context->authorities, i));
    api->OPENSSL_sk_free(context->authorities);
}

static bool is_current(const struct openssl *api, const X509_CRL *list)
{
    const ASN1_TIME *end = api->X509_CRL_get0_nextUpdate(list);
    time_t now = time(NULL);
    int start = api->ASN1_TIME_cmp_time_t(api->X509_CRL_get0_lastUpdate(list), now);
    return (start == -1 || start == 0) && /* -2 means an invalid time */
           (!end || api->ASN1_TIME_cmp_time_t(end, now) == 1);
}

/* True if the CA needs a current CRL and has none. A CA that has no CRL at all and signs other CAs
 * is assumed to sign no clients, and so to need none. */
static bool lacks_list(const struct tls_context *context, const X509_NAME *name)
{
    const struct openssl *api = &context->api;
    bool outdated = false, signs_others = false;
    for (int i = 0; i < entry_count(context); i++) {
        const X509_INFO *entry = entry_at(context, i);
        if (entry->crl && api->X509_NAME_cmp(api->X509_CRL_get_issuer(entry->crl), name) == 0) {
            if (is_current(api, entry->crl))
                return false;
            outdated = true;
        }
        signs_others |= entry->x509 &&
                        api->X509_NAME_cmp(api->X509_get_issuer_name(entry->x509), name) == 0 &&
                        api->X509_NAME_cmp(api->X509_get_subject_name(entry->x509), name) != 0;
    }
    return outdated || !signs_others;
}

void tls_warn_of_lists(const struct tls_context *context, const struct sink *sink)
{
    const struct openssl *api = &context->api;
    if (!context->authorities || !list_count(context))
        return;
    for (int i = 0; i < entry_count(context); i++) {
        AUTO_BUFFER struct buffer subject = {0};
        AUTO_STRVEC struct strvec names = {0};
        X509 *authority = entry_at(context, i)->x509;
        if (!authority || !lacks_list(context, api->X509_get_subject_name(authority)))
            continue;
        bool named = tls_describe_certificate(api, authority, &subject, &names);
        sink_warn(sink,
                  "proxy.tls.clientCA has no current CRL of %s, so the clients that "
                  "it signed are refused; add one, and reload",
                  named ? buffer_text(&subject) : "an authority");
    }
}
