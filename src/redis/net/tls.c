#include "redis/net/tls.h"

#include "redis/net/openssl.h"

#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>

struct tls {
    SSL *ssl;
    struct address server;
    struct tls_policy policy;
    bool is_established;
    short events;
};

static SSL_CTX *context;
static bool bundle_in_reserve;
static bool was_asked_for_passphrase;

static const char *reason_of(unsigned long error)
{
    if (ERR_SYSTEM_ERROR(error))
        return strerror(ERR_GET_REASON(error));
    const char *reason = openssl.ERR_reason_error_string(error);
    return reason ? reason : "unknown error";
}

/* OpenSSL would prompt for a passphrase, but under cron nobody can answer. */
static int no_passphrase(char *buffer, int size, int writing, void *data)
{
    (void)size, (void)writing, (void)data;
    was_asked_for_passphrase = true;
    *buffer = '\0';
    return -1;
}

static bool load_authorities(const char *path)
{
    if (!path) {
        /* The hashed folder reads one certificate; parsing the bundle takes five times as long as
         * all the rest of a run. So the bundle is read only if the folder cannot verify a server.
         */
        bundle_in_reserve = true;
        return openssl.SSL_CTX_set_default_verify_dir(context);
    }
    /* Every certificate that the user names is trusted, even if it is not a root. */
    openssl.X509_VERIFY_PARAM_set_flags(openssl.SSL_CTX_get0_param(context),
                                        X509_V_FLAG_PARTIAL_CHAIN);
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return openssl.SSL_CTX_load_verify_locations(context, NULL, path);
    return openssl.SSL_CTX_load_verify_locations(context, path, NULL);
}

static void refuse_file(struct fault *fault, enum fault_reason reason, const char *path)
{
    fault_set(fault, FAULT_DENIED, "%s: %s", path ? path : "(system store)",
              was_asked_for_passphrase
                  ? "the key is encrypted; decrypt it with 'openssl pkey -in FILE -out NEW'"
                  : reason_of(openssl.ERR_get_error()));
    fault->reason = reason;
}

void tls_prepare(const struct tls_files *files, struct fault *fault)
{
    const char *problem = openssl_load();
    if (problem) {
        fault_set(fault, FAULT_PERMANENT, "TLS needs OpenSSL 3: %s", problem);
        return;
    }
    context = allocated(openssl.SSL_CTX_new(openssl.TLS_client_method()));
    openssl.SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    openssl.SSL_CTX_set_default_passwd_cb(context, no_passphrase);
    openssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_2_VERSION, NULL);
    openssl.SSL_CTX_ctrl(context, SSL_CTRL_MODE,
                         SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER, NULL);

    const char *key = files->key ? files->key : files->certificate;
    if (!load_authorities(files->ca))
        refuse_file(fault, REASON_CA_FILE, files->ca);
    else if (key && !openssl.SSL_CTX_use_certificate_chain_file(context, files->certificate))
        refuse_file(fault, REASON_CERTIFICATE_FILE, files->certificate);
    else if (key && (!openssl.SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM) ||
                     !openssl.SSL_CTX_check_private_key(context)))
        refuse_file(fault, REASON_KEY_FILE, key);
}

static bool is_ip_address(const char *host)
{
    struct in_addr address;
    return strchr(host, ':') || inet_pton(AF_INET, host, &address) == 1;
}

/* A final dot keeps the resolver from trying its search domains. Certificates and SNI lack it. */
static struct address without_final_dot(struct address address)
{
    char *dot = strrchr(address.host, '.');
    if (dot && dot != address.host && !dot[1])
        *dot = '\0';
    return address;
}

/* SNI takes a name, never an IP address. */
static bool indicate_name(const struct tls *tls)
{
    struct address named = tls->server;
    for (size_t i = 0; is_ip_address(named.host); i++) {
        if (i == tls->policy.host_count)
            return true;
        named = tls->policy.hosts[i];
    }
    named = without_final_dot(named);
    return openssl.SSL_ctrl(tls->ssl, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
                            named.host);
}

struct tls *tls_start(int fd, const struct address *server, const struct tls_policy *policy)
{
    struct tls *tls = xcalloc(1, sizeof *tls);
    *tls = (struct tls){
        .ssl = allocated(openssl.SSL_new(context)), .server = *server, .policy = *policy};
    if (policy->verification == VERIFY_NONE)
        openssl.SSL_set_verify(tls->ssl, SSL_VERIFY_NONE, NULL);
    return allocated(openssl.SSL_set_fd(tls->ssl, fd) && indicate_name(tls) ? tls : NULL);
}

void tls_free(struct tls *tls)
{
    if (tls)
        openssl.SSL_free(tls->ssl);
    free(tls);
}

static void explain_verification(long result, struct fault *fault)
{
    const char *reason = openssl.X509_verify_cert_error_string(result);
    if (bundle_in_reserve) {
        bundle_in_reserve = false;
        openssl.SSL_CTX_set_default_verify_file(context);
        fault_set(fault, FAULT_REROUTED, "TLS: trying the system's CA bundle");
    } else {
        fault_set(fault, FAULT_DENIED, "TLS: cannot verify the server's certificate: %s", reason);
        fault->reason = REASON_UNTRUSTED_SERVER;
    }
}

/* These alerts tell of trouble in the server or on the way. All others reject our certificate or
 * our offer, which would be the same the next time. */
static bool is_passing_alert(int alert)
{
    switch (alert) {
    case SSL_AD_CLOSE_NOTIFY:
    case SSL_AD_UNEXPECTED_MESSAGE:
    case SSL_AD_BAD_RECORD_MAC:
    case SSL_AD_DECRYPTION_FAILED:
    case SSL_AD_RECORD_OVERFLOW:
    case SSL_AD_DECODE_ERROR:
    case SSL_AD_INTERNAL_ERROR:
    case SSL_AD_USER_CANCELLED:
        return true;
    default:
        return false;
    }
}

static void explain(const struct tls *tls, int system_error, struct fault *fault)
{
    const unsigned long error = openssl.ERR_get_error();
    const int reason = ERR_GET_REASON(error);
    const int alert = reason - SSL_AD_REASON_OFFSET;
    const bool is_alert = alert >= 0 && alert <= UINT8_MAX;
    if (!error || ERR_SYSTEM_ERROR(error) || reason == SSL_R_UNEXPECTED_EOF_WHILE_READING) {
        fault_hang_up(fault, "TLS: ", system_error);
    } else if (reason == SSL_R_CERTIFICATE_VERIFY_FAILED) {
        explain_verification(openssl.SSL_get_verify_result(tls->ssl), fault);
    } else if (is_alert ? is_passing_alert(alert) : tls->is_established) {
        fault_set(fault, FAULT_TRANSIENT, "TLS: %s", reason_of(error));
    } else if (is_alert) {
        fault_set(fault, FAULT_DENIED, "TLS: the server refused us: %s", reason_of(error));
        fault->reason = REASON_UNTRUSTED_CLIENT;
    } else {
        fault_set(fault, FAULT_PERMANENT, "TLS: %s (does this port speak TLS?)", reason_of(error));
    }
}

static void forget_errors(void)
{
    openssl.ERR_clear_error();
    errno = 0;
}

static size_t progress(struct tls *tls, int result, struct fault *fault)
{
    const int system_error = errno;
    tls->events = POLLIN;
    if (result > 0)
        return (size_t)result;
    const int error = openssl.SSL_get_error(tls->ssl, result);
    if (error == SSL_ERROR_WANT_WRITE)
        tls->events = POLLOUT;
    else if (error != SSL_ERROR_WANT_READ)
        explain(tls, system_error, fault);
    return 0;
}

static bool is_for(X509 *certificate, const struct address *server)
{
    const struct address bare = without_final_dot(*server);
    const char *host = bare.host;
    return (is_ip_address(host) ? openssl.X509_check_ip_asc(certificate, host, 0)
                                : openssl.X509_check_host(certificate, host, 0, 0, NULL)) == 1;
}

/* OpenSSL's own check cannot accept either a name or an address: it requires both. */
static bool has_right_name(const struct tls *tls)
{
    X509 *certificate = openssl.SSL_get0_peer_certificate(tls->ssl);
    for (size_t i = 0; certificate && i < tls->policy.host_count; i++)
        if (is_for(certificate, &tls->policy.hosts[i]))
            return true;
    return certificate && is_for(certificate, &tls->server);
}

bool tls_handshake(struct tls *tls, struct fault *fault)
{
    forget_errors();
    if (!progress(tls, openssl.SSL_connect(tls->ssl), fault))
        return false;
    tls->is_established = true;
    const enum verification verification = tls->policy.verification;
    if (verification == VERIFY_CA || verification == VERIFY_NONE || has_right_name(tls))
        return true;
    fault_set(fault, FAULT_DENIED, "TLS: the certificate is not for this host name");
    fault->reason = REASON_WRONG_HOST_NAME;
    return false;
}

size_t tls_read(struct tls *tls, char *bytes, size_t size, struct fault *fault)
{
    forget_errors();
    return progress(tls, openssl.SSL_read(tls->ssl, bytes, (int)size), fault);
}

size_t tls_write(struct tls *tls, const char *bytes, size_t size, struct fault *fault)
{
    forget_errors();
    return progress(tls, openssl.SSL_write(tls->ssl, bytes, (int)size), fault);
}

short tls_events(const struct tls *tls)
{
    return tls->events;
}
