#include <sys/stat.h>

#include "engine/profile/pressure.h"
#include "tests/support/scratch.h"
#include "tests/support/unit.h"

static void write_text(const char *name, const char *text)
{
    scratch_write(name, text, strlen(text));
}

UNIT_TEST(reads_what_the_system_keeps_and_zero_for_the_rest)
{
    const char *root = scratch_path(".");
    struct pressure pressure = pressure_read(root, root);
    assert_int_equal(pressure.counts[PRESSURE_THROTTLED] + pressure.counts[PRESSURE_BUSY_TICKS], 0);

    mkdir(scratch_path("self"), 0700);
    mkdir(scratch_path("job"), 0700);
    write_text("self/cgroup", "0::/job/task\n");
    write_text("job/cpu.stat", "usage_usec 9\nnr_throttled 2\nthrottled_usec 1500\n");
    write_text("stat", "cpu  100 1 20 5000 70 2 3 14 0 0\ncpu0 1 1 1 1 1 1 1 1 0 0\n");
    write_text("vmstat", "pgpgin 5\npswpin 42\npswpout 7\n");
    pressure = pressure_read(root, root);
    assert_int_equal(pressure.counts[PRESSURE_THROTTLED], 1500000);
    assert_int_equal(pressure.counts[PRESSURE_STOLEN_TICKS], 14);
    assert_int_equal(pressure.counts[PRESSURE_BUSY_TICKS], 140);
    assert_int_equal(pressure.counts[PRESSURE_SWAP_INS], 42);

    mkdir(scratch_path("cpu"), 0700);
    write_text("self/cgroup", "3:cpu:/\n");
    write_text("cpu/cpu.stat", "nr_throttled 2\nthrottled_time 777\n");
    assert_int_equal(pressure_read(root, root).counts[PRESSURE_THROTTLED], 777);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_what_the_system_keeps_and_zero_for_the_rest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
