#include "ui/display.h"

void display_count_token(struct display *display, double latency)
{
    (void)display, (void)latency;
}

void display_show_help(struct display *display)
{
    display_act(display, (struct action){.kind = ACTION_HELP});
}

bool display_show_monitor(struct display *display, enum monitor_mode mode)
{
    static const char *const words[] = {"", "on", "off", "full"};
    struct error error;
    return display_act(display, (struct action){ACTION_MONITOR, words[mode], .error = &error});
}
