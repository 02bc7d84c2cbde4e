/* Loading, contexts, certificates and hashes. tls_transport.c carries the connections. */
#include "proxy/tls/tls_library.h"

#include "base/system_path.h"
#include <limits.h>
#include <string.h>

#define ROW(name) DYNLOAD_SYMBOL(struct openssl, name)
static const struct dynload_symbol symbols[] = {OPENSSL_SYMBOLS(ROW)};
static const struct dynload_library library = {"ssl", OPENSSL_SHLIB_VERSION,
                                               "libssl" OPENSSL_MSTR(OPENSSL_SHLIB_VERSION),
                                               symbols, COUNT_OF(symbols)};

/* OpenSSL's configuration can name any shared object as a provider or an engine. */
static bool load_openssl(struct openssl *api, struct error *error)
{
    static const char *const variables[] = {"OPENSSL_CONF", "OPENSSL_CONF_INCLUDE",
                                            "OPENSSL_MODULES", "OPENSSL_ENGINES"};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (!system_path_check_variable(variables[i], error))
            return false;
    /* Freeing OpenSSL's tables at exit would only delay the end of a run. */
    return dynload(&library, api, error) &&
           (api->OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL) == 1 ||
            fail(error, "can't initialise OpenSSL"));
}

const char *tls_version(struct error *error)
{
    struct openssl api;
    return load_openssl(&api, error) ? api.OpenSSL_version(OPENSSL_VERSION_STRING) : NULL;
}

const char *tls_failure(const struct openssl *api, const char *otherwise)
{
    unsigned long code = api->ERR_peek_error();
    const char *reason = ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code))
                                                : api->ERR_reason_error_string(code);
    api->ERR_clear_error();
    return code && reason ? reason : otherwise;
}

void tls_context_release(struct tls_context *context)
{
    if (!context || atomic_fetch_sub(&context->references, 1) > 1)
        return;
    if (context->shared)
        context->api.SSL_CTX_free(context->shared);
    if (context->bio_method)
        context->api.BIO_meth_free(context->bio_method);
    tls_free_authorities(context);
    free(context->roots);
    free(context);
}

static bool set_up(struct tls_context *context, bool server, struct error *error)
{
    const struct openssl *api = &context->api;
    if (!load_openssl(&context->api, error))
        return false;
    api->ERR_clear_error();
    SSL_CTX *shared =
        api->SSL_CTX_new(server ? api->TLS_server_method() : api->TLS_client_method());
    context->shared = shared;
    if (!shared || !tls_make_bio_method(context) ||
        !api->SSL_CTX_ctrl(shared, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_2_VERSION, NULL))
        return fail(error, "can't set up TLS: %s", tls_failure(api, "out of memory"));
    /* Session resumption is off, so that every client certificate is checked against the current
     * CAs and CRLs. */
    api->SSL_CTX_set_options(shared, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    api->SSL_CTX_set_num_tickets(shared, 0);
    api->SSL_CTX_ctrl(shared, SSL_CTRL_SET_SESS_CACHE_MODE, SSL_SESS_CACHE_OFF, NULL);
    api->SSL_CTX_ctrl(shared, SSL_CTRL_MODE, SSL_MODE_RELEASE_BUFFERS, NULL);
    return true;
}

static bool trust_system(struct tls_context *context, struct error *error)
{
    const struct openssl *api = &context->api;
    api->SSL_CTX_set_verify(context->shared, SSL_VERIFY_PEER, NULL);
    return api->SSL_CTX_set_default_verify_paths(context->shared) == 1 ||
           fail(error, "can't load the system's CAs: %s", tls_failure(api, "unknown cause"));
}

// NOLINTNEXTLINE(readability-non-const-parameter)
int tls_no_passphrase(char *out, int size, int writing, void *argument)
{
    (void)out, (void)size, (void)writing, (void)argument;
    return -1;
}

static bool load_identity(struct tls_context *context, const struct tls_server_files *files,
                          struct error *error)
{
    const struct openssl *api = &context->api;
    api->SSL_CTX_set_default_passwd_cb(context->shared, tls_no_passphrase);
    if (api->SSL_CTX_use_certificate_chain_file(context->shared, files->certificate) != 1)
        return fail(error, "can't use %s (%s); it must be a PEM certificate", files->certificate,
                    tls_failure(api, "unknown cause"));
    if (api->SSL_CTX_use_PrivateKey_file(context->shared, files->key, SSL_FILETYPE_PEM) != 1 ||
        api->SSL_CTX_check_private_key(context->shared) != 1)
        return fail(error, "can't use %s (%s); it must be the PEM key of %s, with no passphrase",
                    files->key, tls_failure(api, "unknown cause"), files->certificate);
    return true;
}

static bool load_files(struct tls_context *context, const struct tls_server_files *files,
                       struct error *error)
{
    return load_identity(context, files, error) &&
           (!files->client_ca || tls_trust_clients(context, files->client_ca, error));
}

static struct tls_context *release_unless(struct tls_context *context, bool usable)
{
    if (usable)
        return context;
    tls_context_release(context);
    return NULL;
}

struct tls_context *tls_bare_context(bool server, struct error *error)
{
    struct tls_context *context = allocate(sizeof *context, error);
    if (!context)
        return NULL;
    atomic_init(&context->references, 1);
    return release_unless(context, set_up(context, server, error));
}

struct tls_context *tls_client_context(struct error *error)
{
    struct tls_context *context = tls_bare_context(false, error);
    return release_unless(context, context && trust_system(context, error));
}

/* As in curl and the browsers, a listed CA need not be self-signed. */
struct tls_context *tls_client_context_with(const char *roots, struct error *error)
{
    struct tls_context *context = tls_bare_context(false, error);
    if (!context)
        return NULL;
    const struct openssl *api = &context->api;
    api->SSL_CTX_set_verify(context->shared, SSL_VERIFY_PEER, NULL);
    context->roots = strdup(roots);
    bool made =
        context->roots && api->X509_STORE_set_flags(api->SSL_CTX_get_cert_store(context->shared),
                                                    X509_V_FLAG_PARTIAL_CHAIN);
    return release_unless(context, made || fail_memory(error));
}

/* Each block is read by itself, so that a damaged one costs no other. A CA that is skipped can only
 * make a server fail. */
void tls_parse_roots(struct tls_context *context)
{
    static const char begin[] = "-----BEGIN ";
    const struct openssl *api = &context->api;
    if (!context->roots)
        return;
    X509_STORE *store = api->SSL_CTX_get_cert_store(context->shared);
    for (const char *block = strstr(context->roots, begin), *next; block; block = next) {
        next = strstr(block + 1, begin);
        size_t size = next ? (size_t)(next - block) : strlen(block);
        BIO *in = size <= INT_MAX ? api->BIO_new_mem_buf(block, (int)size) : NULL;
        X509 *root = in ? api->PEM_read_bio_X509_AUX(in, NULL, tls_no_passphrase, NULL) : NULL;
        if (root)
            (void)api->X509_STORE_add_cert(store, root);
        api->X509_free(root);
        api->BIO_free(in);
    }
    api->ERR_clear_error();
    free(context->roots);
    context->roots = NULL;
}

struct tls_context *tls_server_context(const struct tls_server_files *files, struct error *error)
{
    struct tls_context *context = tls_bare_context(true, error);
    return release_unless(context, context && load_files(context, files, error));
}

/* A name with a NUL in it could pass for a shorter one, and is left out. */
static void add_name(const struct openssl *api, const ASN1_STRING *name, struct strvec *names)
{
    unsigned char *text = NULL;
    int length = api->ASN1_STRING_to_UTF8(&text, name);
    if (length > 0 && !memchr(text, '\0', (size_t)length))
        strvec_add_n(names, (const char *)text, (size_t)length);
    api->CRYPTO_free(text, "", 0);
}

static void add_alternative_names(const struct openssl *api, X509 *certificate,
                                  struct strvec *names)
{
    void *list = api->X509_get_ext_d2i(certificate, NID_subject_alt_name, NULL, NULL);
    for (int i = 0; i < api->OPENSSL_sk_num(list); i++) {
        const GENERAL_NAME *name = api->OPENSSL_sk_value(list, i);
        if (name->type == GEN_DNS || name->type == GEN_EMAIL || name->type == GEN_URI)
            add_name(api, name->d.ia5, names);
    }
    api->GENERAL_NAMES_free(list);
}

bool tls_describe_certificate(const struct openssl *api, X509 *certificate, struct buffer *subject,
                              struct strvec *names)
{
    const X509_NAME *name = api->X509_get_subject_name(certificate);
    for (int i = -1; (i = api->X509_NAME_get_index_by_NID(name, NID_commonName, i)) >= 0;)
        add_name(api, api->X509_NAME_ENTRY_get_data(api->X509_NAME_get_entry(name, i)), names);
    add_alternative_names(api, certificate, names);
    BIO *memory = api->BIO_new(api->BIO_s_mem());
    bool printed = memory && api->X509_NAME_print_ex(memory, name, 0, XN_FLAG_RFC2253) >= 0;
    char *text = NULL;
    long length = printed ? api->BIO_ctrl(memory, BIO_CTRL_INFO, 0, (void *)&text) : 0;
    if (length > 0)
        buffer_add(subject, text, (size_t)length);
    api->BIO_free(memory);
    return printed && !subject->failed && !names->failed;
}

bool tls_pbkdf2(const void *password, size_t password_size, const void *salt, size_t salt_size,
                uint32_t rounds, uint8_t hash[TLS_HASH_SIZE], struct error *error)
{
    struct openssl api;
    if (password_size > INT_MAX || salt_size > INT_MAX || rounds == 0 || rounds > INT_MAX)
        return fail(error, "a password hash needs from 1 to %d rounds", INT_MAX);
    return load_openssl(&api, error) &&
           (api.PKCS5_PBKDF2_HMAC(password, (int)password_size, salt, (int)salt_size, (int)rounds,
                                  api.EVP_sha256(), TLS_HASH_SIZE, hash) == 1 ||
            fail(error, "can't hash the password: %s", tls_failure(&api, "unknown cause")));
}

bool tls_random(void *bytes, size_t size, struct error *error)
{
    struct openssl api;
    return load_openssl(&api, error) &&
           ((size <= INT_MAX && api.RAND_bytes(bytes, (int)size) == 1) ||
            fail(error, "can't get random bytes: %s", tls_failure(&api, "too many")));
}
