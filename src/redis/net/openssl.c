#include "redis/net/openssl.h"

#include <dlfcn.h>

struct openssl openssl;

#define BIND(name) openssl.name = (__typeof__(name) *)find(library, #name, &missing);

static void *find(void *library, const char *name, const char **missing)
{
    void *function = dlsym(library, name);
    if (!function)
        *missing = name;
    return function;
}

const char *openssl_load(void)
{
    void *library = dlopen("libssl.so." OPENSSL_MSTR(OPENSSL_SHLIB_VERSION), RTLD_LAZY);
    if (!library)
        return dlerror();
    const char *missing = NULL;
    OPENSSL_FUNCTIONS(BIND)
    return missing;
}
