#include "proxy/tls/issuer.h"

#include "base/clock.h"
#include "base/text.h"
#include "proxy/tls/tls_library.h"
#include <inttypes.h>
#include <string.h>
#include <time.h>

#define CA_SECONDS (365 * SECONDS_PER_DAY)
#define LEAF_SECONDS (30 * SECONDS_PER_DAY)
#define COMMON_NAME_LIMIT 64

struct leaf {
    char *host; /* NULL if the slot is empty */
    X509 *certificate;
    time_t renew_at;
    uint64_t used; /* the issuer's `uses` when it was last presented */
};

struct issuer {
    struct tls_context *context;
    X509 *certificate;
    EVP_PKEY *key;
    EVP_PKEY *leaf_key; /* shared by all leaves; made for the first */
    uint64_t uses, signed_count;
    struct leaf leaves[ISSUER_LEAF_LIMIT];
};

struct extension {
    int id;
    const char *value; /* in the syntax of OpenSSL's configuration; NULL to leave it out */
};

static void drop_leaf(const struct openssl *api, struct leaf *leaf)
{
    api->X509_free(leaf->certificate);
    free(leaf->host);
    *leaf = (struct leaf){0};
}

void issuer_free(struct issuer *issuer)
{
    if (!issuer)
        return;
    const struct openssl *api = &issuer->context->api;
    for (size_t i = 0; i < ISSUER_LEAF_LIMIT; i++)
        drop_leaf(api, &issuer->leaves[i]);
    api->X509_free(issuer->certificate);
    api->EVP_PKEY_free(issuer->key);
    api->EVP_PKEY_free(issuer->leaf_key);
    tls_context_release(issuer->context);
    free(issuer);
}

/* Prefers HTTP/1.1, which carries WebSockets and which every server speaks. A client that offers no
 * HTTP at all is told so by an alert. */
static int choose_protocol(SSL *ssl, const uint8_t **chosen, uint8_t *chosen_size,
                           const uint8_t *offers, unsigned size, void *argument)
{
    (void)ssl, (void)argument;
    static const char *const spoken[] = {"http/1.1", "h2", "http/1.0"};
    for (size_t i = 0; i < COUNT_OF(spoken); i++) {
        for (struct cursor in = cursor_over(offers, size); in.left;) {
            struct cursor offer = cursor_slice(&in, cursor_u8(&in));
            if (offer.left == strlen(spoken[i]) && memcmp(offer.at, spoken[i], offer.left) == 0) {
                *chosen = offer.at;
                *chosen_size = (uint8_t)offer.left;
                return SSL_TLSEXT_ERR_OK;
            }
        }
    }
    return SSL_TLSEXT_ERR_ALERT_FATAL;
}

static struct issuer *issuer_alloc(struct error *error)
{
    struct issuer *issuer = allocate(sizeof *issuer, error);
    if (!issuer || !(issuer->context = tls_bare_context(true, error))) {
        free(issuer);
        return NULL;
    }
    const struct openssl *api = &issuer->context->api;
    api->SSL_CTX_set_alpn_select_cb(issuer->context->shared, choose_protocol, NULL);
    api->SSL_CTX_ctrl(issuer->context->shared, SSL_CTRL_MODE, SSL_MODE_NO_AUTO_CHAIN, NULL);
    return issuer;
}

static EVP_PKEY *make_key(const struct openssl *api)
{
    return api->EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256");
}

static bool add_to_name(const struct openssl *api, X509_NAME *name, const char *field,
                        const char *text)
{
    return api->X509_NAME_add_entry_by_txt(name, field, MBSTRING_UTF8, (const uint8_t *)text, -1,
                                           -1, 0);
}

static bool add_extensions(const struct openssl *api, X509 *certificate, X509 *signer,
                           const struct extension *extensions)
{
    X509V3_CTX context = {0};
    api->X509V3_set_ctx(&context, signer, certificate, NULL, NULL, 0);
    for (const struct extension *row = extensions; row->id; row++) {
        if (!row->value)
            continue;
        X509_EXTENSION *extension = api->X509V3_EXT_conf_nid(NULL, &context, row->id, row->value);
        bool added = extension && api->X509_add_ext(certificate, extension, -1);
        api->X509_EXTENSION_free(extension);
        if (!added)
            return false;
    }
    return true;
}

/* X509_set_pubkey first sets up all of OpenSSL's encoders and decoders, which a run would wait a
 * millisecond for. This only writes the P-256 point, so the certificate can be sent but not used to
 * verify. */
static bool write_public_key(const struct openssl *api, X509 *certificate, EVP_PKEY *key)
{
    uint8_t *point = NULL;
    size_t size = api->EVP_PKEY_get1_encoded_public_key(key, &point);
    if (size &&
        api->X509_PUBKEY_set0_param(api->X509_get_X509_PUBKEY(certificate),
                                    api->OBJ_nid2obj(NID_X9_62_id_ecPublicKey), V_ASN1_OBJECT,
                                    api->OBJ_nid2obj(NID_X9_62_prime256v1), point, (int)size))
        return true;
    api->CRYPTO_free(point, "", 0);
    return false;
}

/* Signs a certificate for `key`, which is the CA's own if it has no certificate yet. It is valid
 * from a day ago, for clients whose clocks are behind. `common_name` may be NULL. */
static X509 *sign_certificate(const struct issuer *issuer, EVP_PKEY *key, const char *common_name,
                              long seconds, const struct extension *extensions)
{
    const struct openssl *api = &issuer->context->api;
    X509 *made = api->X509_new();
    if (!made)
        return NULL;
    X509 *signer = issuer->certificate ? issuer->certificate : made;
    X509_NAME *subject = api->X509_get_subject_name(made);
    uint64_t serial;
    if (api->RAND_bytes((uint8_t *)&serial, sizeof serial) == 1 &&
        api->ASN1_INTEGER_set_uint64(api->X509_get_serialNumber(made), serial | 1) &&
        api->X509_set_version(made, X509_VERSION_3) && add_to_name(api, subject, "O", "picket") &&
        (!common_name || add_to_name(api, subject, "CN", common_name)) &&
        api->X509_set_issuer_name(made, api->X509_get_subject_name(signer)) &&
        api->X509_gmtime_adj(api->X509_getm_notBefore(made), -SECONDS_PER_DAY) &&
        api->X509_gmtime_adj(api->X509_getm_notAfter(made), seconds) &&
        (signer == made ? write_public_key(api, made, key) : api->X509_set_pubkey(made, key)) &&
        add_extensions(api, made, signer, extensions) &&
        api->X509_sign(made, issuer->key, api->EVP_sha256()) > 0)
        return made;
    api->X509_free(made);
    return NULL;
}

/* A kind of name that the constraints don't mention would be free, so a CA with no names permits
 * only a reserved one, and a CA with no addresses excludes them all. */
static bool write_constraints(const struct strvec *hosts, struct buffer *out, struct error *error)
{
    bool any_name = false, any_address = false;
    buffer_add_text(out, "critical");
    for (size_t i = 0; i < hosts->count; i++) {
        const char *text = hosts->items[i] + (text_starts(hosts->items[i], "*.") ? 2 : 0);
        struct host host;
        if (!host_parse(&host, text, strlen(text), error))
            return false;
        if (!host.is_address)
            buffer_printf(out, ",permitted;DNS:%s", host.text);
        else
            buffer_printf(out, ",permitted;IP:%s/%s", host.text,
                          host.address.family == AF_INET
                              ? "255.255.255.255"
                              : "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff");
        any_name |= !host.is_address;
        any_address |= host.is_address;
    }
    if (!any_name)
        buffer_add_text(out, ",permitted;DNS:invalid");
    if (!any_address)
        buffer_add_text(out, ",excluded;IP:0.0.0.0/0.0.0.0,excluded;IP:::/::");
    return !(out->failed || hosts->failed) || fail_memory(error);
}

/* Its name has a random part, since a nested run's bundle holds two such CAs. Python 3.13 insists
 * on the key usage and the key identifiers. */
static bool make_authority(struct issuer *issuer, const struct strvec *hosts, struct error *error)
{
    const struct openssl *api = &issuer->context->api;
    AUTO_BUFFER struct buffer constraints = {0};
    char name[COMMON_NAME_LIMIT];
    uint64_t tag = 0;
    if (!strvec_has(hosts, "*") && !write_constraints(hosts, &constraints, error))
        return false;
    const struct extension extensions[] = {
        {NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
        {NID_key_usage, "critical,keyCertSign,cRLSign"},
        {NID_subject_key_identifier, "hash"},
        {NID_name_constraints, constraints.data},
        {0},
    };
    if (api->RAND_bytes((uint8_t *)&tag, sizeof tag) == 1 && (issuer->key = make_key(api))) {
        text_format(name, sizeof name, "picket sandbox CA %016" PRIx64, tag);
        issuer->certificate = sign_certificate(issuer, issuer->key, name, CA_SECONDS, extensions);
    }
    return issuer->certificate || fail(error, "%s", tls_failure(api, "out of memory"));
}

struct issuer *issuer_new(const struct strvec *hosts, struct error *error)
{
    struct issuer *issuer = issuer_alloc(error);
    if (issuer && make_authority(issuer, hosts, error))
        return issuer;
    error_prefix(error, "can't create a CA");
    issuer_free(issuer);
    return NULL;
}

/* Every certificate but a root is sent along with each leaf. Takes over `certificate`. */
static bool add_to_chain(struct issuer *issuer, X509 *certificate)
{
    const struct openssl *api = &issuer->context->api;
    bool added = api->X509_NAME_cmp(api->X509_get_subject_name(certificate),
                                    api->X509_get_issuer_name(certificate)) == 0 ||
                 api->SSL_CTX_ctrl(issuer->context->shared, SSL_CTRL_EXTRA_CHAIN_CERT, 0,
                                   api->X509_dup(certificate));
    if (issuer->certificate)
        api->X509_free(certificate);
    else
        issuer->certificate = certificate;
    return added;
}

static bool read_authority(struct issuer *issuer, const char *pem, struct error *error)
{
    const struct openssl *api = &issuer->context->api;
    BIO *keys = api->BIO_new_mem_buf(pem, -1), *certificates = api->BIO_new_mem_buf(pem, -1);
    bool read = keys && certificates;
    if (read)
        issuer->key = api->PEM_read_bio_PrivateKey(keys, NULL, tls_no_passphrase, NULL);
    for (X509 *next;
         read && (next = api->PEM_read_bio_X509_AUX(certificates, NULL, tls_no_passphrase, NULL));)
        read = add_to_chain(issuer, next);
    api->BIO_free(keys);
    api->BIO_free(certificates);
    bool usable = issuer->certificate && issuer->key && api->X509_check_ca(issuer->certificate) &&
                  api->X509_check_private_key(issuer->certificate, issuer->key) == 1;
    api->ERR_clear_error();
    if (!read)
        return fail_memory(error);
    return usable ||
           fail(error, "it must be a CA's PEM certificate and its key, with no passphrase");
}

struct issuer *issuer_from_pem(const char *pem, struct error *error)
{
    struct issuer *issuer = issuer_alloc(error);
    if (issuer && read_authority(issuer, pem, error))
        return issuer;
    issuer_free(issuer);
    return NULL;
}

void issuer_add_certificate(const struct issuer *issuer, struct buffer *out)
{
    const struct openssl *api = &issuer->context->api;
    BIO *memory = api->BIO_new(api->BIO_s_mem());
    char *text = NULL;
    bool written = memory && api->PEM_write_bio_X509(memory, issuer->certificate);
    long size = written ? api->BIO_ctrl(memory, BIO_CTRL_INFO, 0, (void *)&text) : 0;
    if (size > 0)
        buffer_add(out, text, (size_t)size);
    else
        out->failed = true;
    api->BIO_free(memory);
    api->ERR_clear_error();
}

/* A client would refuse such a leaf, and look as if it pinned certificates. */
static bool breaks_constraints(const struct issuer *issuer, X509 *leaf)
{
    const struct openssl *api = &issuer->context->api;
    NAME_CONSTRAINTS *constraints =
        api->X509_get_ext_d2i(issuer->certificate, NID_name_constraints, NULL, NULL);
    /* Checking the purpose makes OpenSSL decode the leaf's names. */
    bool broken = constraints && (api->X509_check_purpose(leaf, -1, 0) != 1 ||
                                  api->NAME_CONSTRAINTS_check(leaf, constraints) != X509_V_OK);
    api->NAME_CONSTRAINTS_free(constraints);
    return broken;
}

static X509 *sign_leaf(struct issuer *issuer, const struct host *host)
{
    const struct openssl *api = &issuer->context->api;
    char name[sizeof "DNS:" + HOST_TEXT_SIZE];
    text_format(name, sizeof name, "%s:%s", host->is_address ? "IP" : "DNS", host->text);
    const struct extension extensions[] = {
        {NID_basic_constraints, "critical,CA:FALSE"},
        {NID_key_usage, "critical,digitalSignature"},
        {NID_ext_key_usage, "serverAuth"},
        {NID_subject_alt_name, name},
        {NID_subject_key_identifier, "hash"},
        {NID_authority_key_identifier, "keyid,issuer"},
        {0},
    };
    if (!issuer->leaf_key && !(issuer->leaf_key = make_key(api)))
        return NULL;
    /* An address in the common name would be taken for a DNS name, and break the constraints. */
    bool fits = !host->is_address && strlen(host->text) <= COMMON_NAME_LIMIT;
    X509 *leaf = sign_certificate(issuer, issuer->leaf_key, fits ? host->text : NULL, LEAF_SECONDS,
                                  extensions);
    issuer->signed_count++;
    if (!leaf || !breaks_constraints(issuer, leaf))
        return leaf;
    api->X509_free(leaf);
    return NULL;
}

/* Returns the host's slot, or else the one that was used longest ago. */
static struct leaf *find_slot(struct issuer *issuer, const struct host *host)
{
    struct leaf *oldest = issuer->leaves;
    for (struct leaf *leaf = issuer->leaves; leaf < issuer->leaves + ISSUER_LEAF_LIMIT; leaf++) {
        if (text_equal(leaf->host, host->text))
            return leaf;
        if (leaf->used < oldest->used)
            oldest = leaf;
    }
    return oldest;
}

struct transport *issuer_accept(struct issuer *issuer, const struct host *host)
{
    const struct openssl *api = &issuer->context->api;
    struct leaf *leaf = find_slot(issuer, host);
    time_t now = time(NULL);
    if (!text_equal(leaf->host, host->text) || now >= leaf->renew_at) {
        drop_leaf(api, leaf);
        *leaf = (struct leaf){strdup(host->text), sign_leaf(issuer, host), now + LEAF_SECONDS / 2};
        api->ERR_clear_error();
    }
    if (!leaf->host || !leaf->certificate) {
        drop_leaf(api, leaf);
        return NULL;
    }
    leaf->used = ++issuer->uses;
    return tls_accept_as(issuer->context, leaf->certificate, issuer->leaf_key);
}

uint64_t issuer_signed_count(const struct issuer *issuer)
{
    return issuer->signed_count;
}
