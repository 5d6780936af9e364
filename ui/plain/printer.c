#include "ui/plain/printer.h"

#include <errno.h>

#include "engine/base/text.h"
#include "engine/base/thinking.h"

void printer_write(struct plain_printer *printer, FILE *stream, const char *text)
{
    struct buffer printable = {0};
    text_append_printable(&printable, span_of(text));
    bool written = fputs(buffer_text(&printable), stream) >= 0 && fflush(stream) == 0;
    if (printable.failed)
        error_set(&printer->failure, "out of memory");
    else if (!written && errno == EPIPE)
        printer->pipe_closed = true;
    else if (!written && stream == stdout)
        error_set(&printer->failure, "cannot write the output: %s", strerror(errno));
    else if (printable.size > 0 && stream == stdout)
        printer->mid_line = printable.data[printable.size - 1] != '\n';
    buffer_free(&printable);
}

void printer_finish_line(struct plain_printer *printer)
{
    if (printer->mid_line)
        printer_write(printer, stdout, "\n");
}

void printer_line(struct plain_printer *printer, FILE *stream, const char *prefix, const char *text)
{
    printer_finish_line(printer);
    printer_write(printer, stream, prefix);
    printer_write(printer, stream, text);
    printer_write(printer, stream, "\n");
}

void printer_follow_reply(struct plain_printer *printer, const struct buffer *reply, bool whole)
{
    const char *text = buffer_text(reply);
    if (printer->hides_reasoning) {
        const char *start = text + strspn(text, " \t\n");
        if (!whole && strncmp(start, THINKING_OPEN, strlen(start)) == 0)
            return;
        size_t hidden = reply->size - thinking_split(buffer_span(reply)).answer.size;
        /* Thinking with no opening tag is printed before it is known to be thinking. */
        if (printer->reply_printed > 0 && printer->reply_printed < hidden)
            printer_finish_line(printer);
        printer->reply_printed = size_max(printer->reply_printed, hidden);
    }
    printer_write(printer, stdout, text + size_min(printer->reply_printed, reply->size));
    printer->reply_printed = reply->size;
}
