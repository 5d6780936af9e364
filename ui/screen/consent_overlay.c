/* Asks whether a tool may run, or a yes-or-no question. It shows the whole call
 * under the end of the transcript, and scrolls if the call is longer than the screen. */
#include <stdlib.h>

#include "ui/input/consent.h"
#include "ui/screen/overlay.h"

struct consent_overlay {
    struct overlay overlay;
    struct transcript *transcript;
    const struct transcript_highlights *highlights;
    struct overlay_field answer;
    struct consent_prompt prompt;
    struct rows call;
    int width;
    long top;
};

static bool press(struct overlay *overlay, struct key key, int rows, struct input *input)
{
    struct consent_overlay *question = (struct consent_overlay *)overlay;
    question->top += rows + key_arrow(key).down;
    return consent_press(&question->prompt, question->answer.text, sizeof question->answer.text,
                         key, input);
}

static void draw(struct overlay *overlay, struct area area)
{
    struct consent_overlay *question = (struct consent_overlay *)overlay;
    struct rows *call = &question->call;
    if (question->width != area.width) {
        question->width = area.width;
        call->count = 0;
        rows_wrap(call, area.width);
    }
    question->transcript->failed |= styled_failed(&call->styled);
    struct area box = area_take_bottom(&area, (int)call->count + 2);
    transcript_lay_out(question->transcript, question->transcript->format, area.height);
    transcript_pane_draw(question->transcript, area, question->highlights);

    area_take_top(&box, box.height > (int)call->count + 1);
    struct pen heading = pen_at(area_take_top(&box, box.height > 1), 0);
    long hidden = (long)call->count - box.height;
    question->top = question->top < 0 ? 0 : question->top > hidden ? hidden : question->top;
    pen_print(&heading, STYLE_NOTICE, "%s", question->prompt.heading);
    if (question->top < hidden)
        pen_print(&heading, STYLE_ERROR, " %ld more below: PageDown", hidden - question->top);
    area_draw_rows(box, call, (size_t)question->top);
}

static void release(struct overlay *overlay)
{
    rows_free(&((struct consent_overlay *)overlay)->call);
}

struct overlay *consent_overlay_open(struct transcript *transcript,
                                     const struct transcript_highlights *highlights,
                                     const struct display_status *status)
{
    struct consent_overlay *question = malloc(sizeof *question);
    if (!question)
        return NULL;
    struct consent_prompt prompt = consent_prompt_of(status);
    *question = (struct consent_overlay){
        .overlay = {press, draw, release, prompt.choices, &question->answer, .asks = true},
        .transcript = transcript,
        .highlights = highlights,
        .prompt = prompt,
        .answer.prompt = prompt.is_about_tool ? "run? " : "y/n? ",
    };
    styled_append(&question->call.styled, span_of(status->call), STYLE_STRONG);
    return &question->overlay;
}
