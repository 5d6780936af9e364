/* What every use of libcurl starts from. */
#pragma once

#include <curl/curl.h>

/* A handle that gives up on a host that does not connect, and trusts the certificates that
 * CURL_CA_BUNDLE, SSL_CERT_FILE and SSL_CERT_DIR name. Null on failure. */
CURL *transfer_create(void);

/* The answer's HTTP status; 0 before it has come. */
long transfer_status(CURL *curl);
