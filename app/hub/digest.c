#include "app/hub/digest.h"

#include <errno.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <sys/stat.h>

bool is_hex_digits(const char *text, size_t digits)
{
    return strlen(text) == digits && strspn(text, "0123456789abcdef") == digits;
}

static void to_hexadecimal(const unsigned char *bytes, size_t size, struct digest *digest)
{
    for (size_t i = 0; i < size; i++)
        snprintf(digest->text + 2 * i, 3, "%02x", bytes[i]);
}

bool digest_of_text(struct span text, struct digest *digest, struct error *error)
{
    unsigned char bytes[EVP_MAX_MD_SIZE];
    unsigned size;
    if (!EVP_Digest(text.data, text.size, bytes, &size, EVP_sha256(), NULL))
        return FAIL(error, "OpenSSL could not compute a hash");
    to_hexadecimal(bytes, size, digest);
    return true;
}

static bool hash_stream(EVP_MD_CTX *context, FILE *file, size_t digits,
                        const struct progress *progress, struct digest *digest, struct error *error)
{
    struct stat status;
    if (!file || fstat(fileno(file), &status) != 0)
        return FAIL(error, "%s", strerror(errno));
    bool is_git = digits == SHA1_DIGITS;
    bool ok = context && EVP_DigestInit_ex(context, is_git ? EVP_sha1() : EVP_sha256(), NULL);
    char piece[1 << 16];
    if (ok && is_git) {
        int size = snprintf(piece, sizeof piece, "blob %lld", (long long)status.st_size);
        ok = EVP_DigestUpdate(context, piece, (size_t)size + 1);
    }
    for (size_t size, done = 0; ok && (size = fread(piece, 1, sizeof piece, file)) > 0;
         done += size) {
        if (!progress_report(progress, done, (uint64_t)status.st_size))
            return FAIL(error, "interrupted");
        ok = EVP_DigestUpdate(context, piece, size);
    }
    if (ferror(file))
        return FAIL(error, "%s", strerror(errno));
    unsigned char bytes[EVP_MAX_MD_SIZE];
    unsigned size;
    if (!ok || !EVP_DigestFinal_ex(context, bytes, &size))
        return FAIL(error, "OpenSSL could not compute a hash");
    to_hexadecimal(bytes, size, digest);
    return true;
}

bool digest_of_file(const char *path, size_t digits, const struct progress *progress,
                    struct digest *digest, struct error *error)
{
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    FILE *file = fopen(path, "rbe");
    bool hashed = hash_stream(context, file, digits, progress, digest, error);
    if (!hashed)
        error_prefix(error, "%s", path);
    if (file)
        fclose(file);
    EVP_MD_CTX_free(context);
    return hashed;
}
