#include "ui/screen/overlay_field.h"

#include "engine/base/text.h"

/* Appends the whole characters that fit. */
static void field_append(struct overlay_field *field, struct span text)
{
    size_t size = strlen(field->text);
    text.size = size_min(text.size, sizeof field->text - 1 - size);
    text.size = text_valid_length(text);
    for (size_t i = 0; i < text.size; i++)
        field->text[size++] = (char)((unsigned char)text.data[i] < ' ' ? ' ' : text.data[i]);
    field->text[size] = '\0';
}

struct overlay_field overlay_field_of(const char *prompt, const char *text)
{
    struct overlay_field field = {.prompt = prompt};
    field_append(&field, span_of(text));
    return field;
}

bool overlay_field_press(struct overlay_field *field, struct key key)
{
    size_t size = strlen(field->text);
    if (key_is(key, "\177") || key_is(key, "\b")) {
        field->text[text_valid_length((struct span){field->text, size - (size > 0)})] = '\0';
    } else if (key_is(key, "\027")) {
        const char *space = memrchr(field->text, ' ', size - (size > 0));
        field->text[space ? space + 1 - field->text : 0] = '\0';
    } else if (key_is(key, "\025")) {
        field->text[0] = '\0';
    } else if (key.kind == PRESS_PASTE ||
               (key.kind == PRESS_EDIT && (unsigned char)key.text.data[0] >= ' ')) {
        field_append(field, key.text);
    } else {
        return false;
    }
    return true;
}
