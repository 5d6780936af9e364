#include "engine/remote/transfer.h"

#include "engine/base/env.h"

enum { CONNECT_SECONDS = 15 };

CURL *transfer_create(void)
{
    CURL *curl = curl_easy_init();
    if (!curl)
        return NULL;
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    /* The curl program reads these variables, but the library does not. */
    const char *file = env_get("CURL_CA_BUNDLE"), *folder = env_get("SSL_CERT_DIR");
    if (file || (file = env_get("SSL_CERT_FILE")))
        curl_easy_setopt(curl, CURLOPT_CAINFO, file);
    if (folder)
        curl_easy_setopt(curl, CURLOPT_CAPATH, folder);
    return curl;
}

long transfer_status(CURL *curl)
{
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}
