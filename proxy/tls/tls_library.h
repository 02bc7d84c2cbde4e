/* The table of OpenSSL's functions and the definition of a context, for the files that implement
 * tls.h. */
#pragma once

#include "base/dynload.h"
#include "proxy/tls/tls.h"
#include <openssl/err.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <stdatomic.h>

// clang-format off
#define OPENSSL_SYMBOLS(X) \
    X(TLS_client_method) X(TLS_server_method) X(SSL_CTX_new) X(SSL_CTX_free) X(SSL_CTX_ctrl) \
    X(SSL_CTX_set_options) X(SSL_CTX_set_verify) X(SSL_CTX_set_default_verify_paths) \
    X(SSL_CTX_set_num_tickets) X(SSL_CTX_set_default_passwd_cb) \
    X(SSL_CTX_use_certificate_chain_file) X(SSL_CTX_use_PrivateKey_file) \
    X(SSL_CTX_check_private_key) X(SSL_CTX_get_cert_store) \
    X(SSL_CTX_add_client_CA) X(SSL_CTX_set_cert_verify_callback) \
    X(SSL_new) X(SSL_free) X(SSL_ctrl) X(SSL_set_bio) X(SSL_set_connect_state) \
    X(SSL_set_accept_state) X(SSL_do_handshake) X(SSL_read) X(SSL_write) X(SSL_shutdown) \
    X(SSL_get_error) X(SSL_get_verify_result) X(SSL_get0_param) X(SSL_get0_peer_certificate) \
    X(X509_VERIFY_PARAM_set1_host) X(X509_VERIFY_PARAM_set1_ip_asc) \
    X(X509_verify_cert_error_string) X(X509_get_subject_name) X(X509_get_ext_d2i) \
    X(X509_NAME_get_index_by_NID) X(X509_NAME_get_entry) X(X509_NAME_ENTRY_get_data) \
    X(X509_NAME_print_ex) X(X509_NAME_cmp) X(X509_get_issuer_name) X(ASN1_TIME_cmp_time_t) \
    X(X509_STORE_add_cert) X(X509_STORE_add_crl) X(X509_STORE_set_flags) X(X509_verify_cert) \
    X(X509_STORE_CTX_get0_chain) X(X509_STORE_CTX_set_error) X(X509_CRL_get0_by_cert) \
    X(X509_CRL_get_issuer) X(X509_CRL_get0_lastUpdate) X(X509_CRL_get0_nextUpdate) \
    X(PEM_X509_INFO_read_bio) X(X509_INFO_free) X(GENERAL_NAMES_free) X(ASN1_STRING_to_UTF8) \
    X(OPENSSL_sk_num) X(OPENSSL_sk_value) X(OPENSSL_sk_free) X(CRYPTO_free) \
    X(BIO_new) X(BIO_new_mem_buf) X(BIO_s_mem) X(BIO_ctrl) X(BIO_free) \
    X(ERR_clear_error) X(ERR_peek_error) X(ERR_reason_error_string) \
    X(BIO_meth_new) X(BIO_meth_free) X(BIO_meth_set_read) X(BIO_meth_set_write) \
    X(BIO_meth_set_ctrl) X(BIO_set_flags) X(BIO_clear_flags) \
    X(SSL_has_pending) X(SSL_get_state) X(SSL_set_alpn_protos) X(SSL_use_certificate) \
    X(SSL_use_PrivateKey) X(PEM_read_bio_X509_AUX) X(X509_free) \
    X(SSL_CTX_set_alpn_select_cb) X(EVP_PKEY_Q_keygen) X(EVP_PKEY_free) X(X509_new) X(X509_dup) \
    X(X509_set_version) X(X509_get_serialNumber) X(ASN1_INTEGER_set_uint64) X(X509_gmtime_adj) \
    X(X509_getm_notBefore) X(X509_getm_notAfter) X(X509_NAME_add_entry_by_txt) \
    X(X509_set_issuer_name) X(X509_set_pubkey) X(X509V3_set_ctx) X(X509V3_EXT_conf_nid) \
    X(X509_add_ext) X(X509_EXTENSION_free) X(X509_sign) X(X509_check_ca) X(X509_check_purpose) \
    X(X509_check_private_key) X(NAME_CONSTRAINTS_check) X(NAME_CONSTRAINTS_free) \
    X(PEM_read_bio_PrivateKey) X(PEM_write_bio_X509) \
    X(SSL_get0_alpn_selected) X(OPENSSL_init_crypto) X(OBJ_nid2obj) X(X509_get_X509_PUBKEY) \
    X(X509_PUBKEY_set0_param) X(EVP_PKEY_get1_encoded_public_key) \
    X(PKCS5_PBKDF2_HMAC) X(EVP_sha256) X(RAND_bytes) X(OpenSSL_version)
// clang-format on

struct openssl {
    OPENSSL_SYMBOLS(DYNLOAD_MEMBER)
};

struct tls_context {
    struct openssl api;
    SSL_CTX *shared;
    OPENSSL_STACK *authorities; /* of X509_INFO, for clients; or NULL */
    BIO_METHOD *bio_method;
    char *roots; /* PEM that has yet to be parsed; or NULL */
    atomic_size_t references;
};

/* Returns the reason for the first error in this thread's OpenSSL error queue, or `otherwise` if
 * there is none. Empties the queue. */
const char *tls_failure(const struct openssl *api, const char *otherwise);
/* Returns a context with neither a certificate nor any CA. */
struct tls_context *tls_bare_context(bool server, struct error *error);
bool tls_make_bio_method(struct tls_context *context) MUST_USE;
void tls_parse_roots(struct tls_context *context);
/* Like tls_accept, with a certificate for this connection alone, unless that is NULL. */
struct transport *tls_accept_as(struct tls_context *context, X509 *certificate, EVP_PKEY *key);
/* A passphrase callback that always fails. Without it, OpenSSL would prompt on the terminal. */
int tls_no_passphrase(char *out, int size, int writing, void *argument);
bool tls_trust_clients(struct tls_context *context, const char *path, struct error *error) MUST_USE;
void tls_free_authorities(struct tls_context *context);
/* Appends the subject and names that struct tls_result describes. Returns false if memory ran
 * out. */
bool tls_describe_certificate(const struct openssl *api, X509 *certificate, struct buffer *subject,
                              struct strvec *names) MUST_USE;
