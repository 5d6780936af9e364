#include "ui/plain/printer.h"

#include <errno.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/base/text.h"

/* Returns errno, or zero. A parent may have left the descriptor non-blocking. */
static int write_all(int descriptor, struct span bytes)
{
    while (bytes.size > 0) {
        ssize_t size = write(descriptor, bytes.data, bytes.size);
        if (size > 0)
            bytes = (struct span){bytes.data + size, bytes.size - (size_t)size};
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1);
        else
            return errno;
    }
    return 0;
}

/* After a failure nothing more is written, so that the output has no gap. */
static void write_output(struct plain_printer *printer, struct span bytes)
{
    if (bytes.size == 0 || printer_has_stopped(printer))
        return;
    int cause = write_all(STDOUT_FILENO, bytes);
    if (cause == EPIPE)
        printer->pipe_closed = true;
    else if (cause != 0)
        error_set(&printer->failure, "standard output: %s", strerror(cause));
    else
        printer->mid_line = bytes.data[bytes.size - 1] != '\n';
}

/* Control characters are escaped in a pipe too, since it usually ends at a terminal. */
static void write_printable(struct plain_printer *printer, FILE *stream, struct span text)
{
    SCOPED_BUFFER printable = {0};
    text_append_printable(&printable, text);
    if (stream == stdout)
        write_output(printer, buffer_span(&printable));
    else
        write_all(fileno(stream), buffer_span(&printable));
    if (printable.failed)
        error_set(&printer->failure, "out of memory");
}

void printer_write(struct plain_printer *printer, FILE *stream, const char *text)
{
    write_printable(printer, stream, span_of(text));
}

bool printer_write_code(struct plain_printer *printer, struct span code)
{
    struct stat status;
    if (fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode)) {
        write_output(printer, code);
        return true;
    }
    SCOPED_BUFFER printable = {0};
    for (const char *at = code.data, *end = at + code.size; at < end;) {
        const char *crlf = memmem(at, (size_t)(end - at), "\r\n", 2);
        text_append_printable(&printable, (struct span){at, (size_t)((crlf ? crlf : end) - at)});
        buffer_append_text(&printable, crlf ? "\r\n" : "");
        at = crlf ? crlf + 2 : end;
    }
    if (printable.failed)
        error_set(&printer->failure, "out of memory");
    write_output(printer, buffer_span(&printable));
    return printable.failed ||
           (printable.size == code.size && span_starts_with(buffer_span(&printable), code));
}

void printer_finish_reasoning(struct plain_printer *printer)
{
    if (printer->mid_reasoning_line)
        printer_write(printer, stderr, "\n");
    printer->mid_reasoning_line = false;
}

void printer_finish_line(struct plain_printer *printer)
{
    printer_finish_reasoning(printer);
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

void printer_begin_reply(struct plain_printer *printer)
{
    printer_finish_line(printer);
    printer->reply_printed = 0;
    printer->answer_begun = false;
}

void printer_follow_reasoning(struct plain_printer *printer, const struct buffer *reply,
                              size_t size)
{
    size_t start = printer->reply_printed;
    if (start >= size)
        return;
    printer->reply_printed = size;
    if (printer->hides_reasoning) {
        printer_finish_line(printer);
        return;
    }
    write_printable(printer, stderr, (struct span){reply->data + start, size - start});
    printer->mid_reasoning_line = reply->data[size - 1] != '\n';
}

void printer_follow_reply(struct plain_printer *printer, const struct buffer *reply,
                          struct reply_layout layout, bool whole)
{
    const char *text = buffer_text(reply);
    /* Reasoning with no opening marker is printed before it can be recognized. Its closing marker
     * follows it, so that a reader can still tell where the answer begins. */
    if (printer->hides_reasoning || !(printer->inline_reasoning || printer->answer_begun)) {
        if (!whole && !text[strspn(text, " \t\r\n")])
            return;
        printer_follow_reasoning(printer, reply, layout.answer_start);
    }
    if (printer->reply_printed < reply->size) {
        printer_finish_reasoning(printer);
        printer_write(printer, stdout, text + printer->reply_printed);
        printer->answer_begun = true;
    }
    printer->reply_printed = reply->size;
}
