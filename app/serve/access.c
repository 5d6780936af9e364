#include "app/serve/access.h"

#include <arpa/inet.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <strings.h>

#include "engine/base/env.h"
#include "engine/base/file.h"

enum { KEY_FILE_BYTES_MAX = 64 * 1000 };

static bool add_key(struct access *access, struct span key, struct error *error)
{
    for (size_t i = 0; i < key.size; i++)
        if ((unsigned char)key.data[i] <= ' ' || (unsigned char)key.data[i] > '~')
            return FAIL(error, "a key must be printable ASCII without spaces");
    unsigned char digest[SHA256_DIGEST_LENGTH];
    if (!SHA256((const unsigned char *)key.data, key.size, digest))
        return FAIL_MEMORY(error);
    buffer_append(&access->digests, digest, sizeof digest);
    return !access->digests.failed || FAIL_MEMORY(error);
}

static bool add_keys(struct access *access, const char *lines, struct error *error)
{
    while (*lines) {
        size_t size = strcspn(lines, "\n");
        struct span key = span_trim((struct span){lines, size});
        if (key.size > 0 && *key.data != '#' && !add_key(access, key, error))
            return false;
        lines += size + (lines[size] == '\n');
    }
    return access_has_key(access) || FAIL(error, "holds no key");
}

static bool read_keys(struct access *access, struct error *error)
{
    const char *path = access->options->key_path, *variable = env_get(SERVE_KEY_VARIABLE);
    if (!path)
        return !variable || add_keys(access, variable, error) || FAIL_IN(error, SERVE_KEY_VARIABLE);
    SCOPED_BUFFER text = {0};
    if (!file_read_text_within(path, KEY_FILE_BYTES_MAX, &text, error))
        return FAIL_IN(error, "--api-key-file");
    return add_keys(access, buffer_text(&text), error) || FAIL_IN(error, "%s", path);
}

/* A value that no header can equal is a mistake, which would otherwise show only as a 403. */
static bool check_names(const struct serve_options *options, struct error *error)
{
    for (size_t i = 0; i < options->hosts.count; i++)
        if (strpbrk(options->hosts.values[i], ":/*"))
            return FAIL(error, "--allow-host takes whole names, with no scheme and no port");
    for (size_t i = 0; i < options->origins.count; i++) {
        const char *host = strstr(options->origins.values[i], "://");
        if (!host || strpbrk(host + strlen("://"), "/*"))
            return FAIL(error, "--allow-origin takes whole origins, such as http://localhost:3000");
    }
    return true;
}

bool access_init(struct access *access, const struct serve_options *options, struct error *error)
{
    *access = (struct access){.options = options};
    if (check_names(options, error))
        return read_keys(access, error);
    error->wrong_usage = true;
    return false;
}

void access_free(struct access *access)
{
    buffer_free(&access->digests);
}

static bool is_listed(const struct text_list *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcasecmp(list->values[i], text) == 0)
            return true;
    return false;
}

/* DNS rebinding needs a name, so any numeric address is safe. Browsers always send the header. */
bool access_allows_host(const struct access *access, const char *host)
{
    if (!host)
        return true;
    bool is_bracketed = *host == '[';
    const char *start = host + is_bracketed;
    size_t size = strcspn(start, is_bracketed ? "]" : ":");
    const char *port = start + size + (start[size] == ']');
    char name[256];
    if (size >= sizeof name ||
        (*port && (*port != ':' || port[1 + strspn(port + 1, "0123456789")])))
        return false;
    snprintf(name, sizeof name, "%.*s", (int)size, start);
    return inet_pton(is_bracketed ? AF_INET6 : AF_INET, name, &(struct in6_addr){0}) == 1 ||
           strcasecmp(name, "localhost") == 0 || strcasecmp(name, access->options->host) == 0 ||
           is_listed(&access->options->hosts, name);
}

bool access_allows_origin(const struct access *access, const char *origin)
{
    return !origin || is_listed(&access->options->origins, origin);
}

/* Digests are compared in constant time, so timing reveals not even a key's length. */
static bool is_key(const struct access *access, const char *text)
{
    struct span key = span_trim(span_of(text));
    unsigned char digest[SHA256_DIGEST_LENGTH];
    if (!SHA256((const unsigned char *)key.data, key.size, digest))
        return false;
    bool found = false;
    for (size_t at = 0; at < access->digests.size; at += sizeof digest)
        found |= CRYPTO_memcmp(access->digests.data + at, digest, sizeof digest) == 0;
    return found;
}

bool access_allows_key(const struct access *access, const char *authorization, const char *api_key)
{
    static const char scheme[] = "Bearer ";
    bool is_bearer = authorization && strncasecmp(authorization, scheme, strlen(scheme)) == 0;
    return !access_has_key(access) ||
           (is_bearer && is_key(access, authorization + strlen(scheme))) ||
           (api_key && is_key(access, api_key));
}
