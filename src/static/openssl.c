/* Takes the place of redis/net/openssl.c in `make static`, where OpenSSL is inside the program. */
#include "redis/net/openssl.h"

#include <stdlib.h>
#include <unistd.h>

struct openssl openssl;

/* OpenSSL's own defaults are those of the system that built it, and we may run on any other. */
static const char *const FOLDER = "/etc/ssl/certs";
static const char *const BUNDLES[] = {
    "/etc/ssl/certs/ca-certificates.crt",                /* Debian, Alpine */
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* Red Hat */
    "/etc/pki/tls/certs/ca-bundle.crt",                  /* older Red Hat */
    "/etc/ssl/cert.pem",                                 /* Alpine */
};

static int trust_system_folder(SSL_CTX *context)
{
    if (getenv(X509_get_default_cert_dir_env()))
        return SSL_CTX_set_default_verify_dir(context);
    return SSL_CTX_load_verify_dir(context, FOLDER);
}

static int trust_system_bundle(SSL_CTX *context)
{
    if (getenv(X509_get_default_cert_file_env()))
        return SSL_CTX_set_default_verify_file(context);
    for (size_t i = 0; i < sizeof BUNDLES / sizeof *BUNDLES; i++)
        if (access(BUNDLES[i], R_OK) == 0)
            return SSL_CTX_load_verify_file(context, BUNDLES[i]);
    return 0;
}

#define BIND(name) openssl.name = name;

const char *openssl_load(void)
{
    /* The system's openssl.cnf may name modules, which a static program cannot load. */
    if (!OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, NULL))
        return "it did not start";
    OPENSSL_FUNCTIONS(BIND)
    openssl.SSL_CTX_set_default_verify_dir = trust_system_folder;
    openssl.SSL_CTX_set_default_verify_file = trust_system_bundle;
    return NULL;
}
