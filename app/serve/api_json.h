/* The JSON of OpenAI's API: typed fields of a request, values in a reply, and errors. */
#pragma once

#include "engine/base/json_file.h"

enum http_status {
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_METHOD_NOT_ALLOWED = 405,
    HTTP_TOO_LARGE = 413,
    HTTP_SERVER_ERROR = 500,
    HTTP_UNAVAILABLE = 503,
};

/* Why a request gets no answer. */
struct api_error {
    enum http_status status;
    const char *code; /* for programs, such as "context_length_exceeded"; may be null */
    struct error cause;
};

/* Fills an api_error and is false, like FAIL. */
#define REFUSE(error, its_status, its_code, ...) \
    ((error)->status = (its_status), (error)->code = (its_code), FAIL(&(error)->cause, __VA_ARGS__))

void api_append_error(struct buffer *out, const struct api_error *error);

/* Appends a value in compact form, and releases it. A null pointer makes the buffer fail. Reals get
 * the digits of a float. */
void api_append_json(struct buffer *out, json_t *value);

/* Appends a client's value in compact form, with reals as short as the client could have sent. */
void api_append_copy(struct buffer *out, const json_t *value);

/* These leave `value` as it is if the field is absent or null. A text may hold no NUL. */
bool api_read_bool(const json_t *object, const char *key, bool *value, struct error *error);
bool api_read_count(const json_t *object, const char *key, size_t most, size_t *value,
                    struct error *error);
bool api_read_text(const json_t *object, const char *key, const char **value, struct error *error);

/* Null unless the value is a string without a NUL. */
const char *api_text_of(const json_t *value);
