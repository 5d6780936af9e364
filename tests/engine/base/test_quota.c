#include <stdio.h>
#include <sys/stat.h>

#include "engine/base/quota.h"
#include "tests/support/scratch.h"
#include "tests/support/unit.h"

static const char *put(const char *name, const char *text)
{
    char folder[128];
    for (const char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/')) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - name), name);
        mkdir(scratch_path(folder), 0700);
    }
    return scratch_write(name, text, strlen(text));
}

UNIT_TEST(the_tightest_ancestor_wins_in_version_2)
{
    const char *membership = put("two.txt", "0::/pod/app\n");
    put("two/pod/app/cpu.max", "max 100000\n");
    put("two/pod/cpu.max", "250000 100000\n");
    put("two/cpu.max", "800000 100000\n");
    put("two/pod/app/memory.max", "5000000\n");
    put("two/pod/memory.max", "max\n");
    assert_int_equal(quota_cores(membership, scratch_path("two")), 3);
    assert_int_equal(quota_memory(membership, scratch_path("two")), 5000000);
}

UNIT_TEST(a_container_sees_its_own_group_as_the_root_in_version_1)
{
    const char *membership = put("one.txt", "5:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n");
    put("one/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
    put("one/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    put("one/memory/memory.limit_in_bytes", "7000000\n");
    assert_int_equal(quota_cores(membership, scratch_path("one")), 1);
    assert_int_equal(quota_memory(membership, scratch_path("one")), 7000000);
}

UNIT_TEST(no_quota_is_no_limit)
{
    const char *membership = put("free.txt", "3:cpu:/\n");
    put("free/cpu/cpu.cfs_quota_us", "-1\n");
    put("free/cpu/cpu.cfs_period_us", "100000\n");
    assert_int_equal(quota_cores(membership, scratch_path("free")), SIZE_MAX);
    assert_int_equal(quota_cores(scratch_path("missing"), scratch_path("free")), SIZE_MAX);
    assert_in_range(quota_memory(membership, scratch_path("free")), 1 << 20, SIZE_MAX - 1);
}

UNIT_TEST(headroom_is_what_is_unused_and_cached_files_count_as_unused)
{
    put("proc/meminfo", "MemTotal: 9000000 kB\nMemAvailable:    8000 kB\n");
    assert_int_equal(quota_headroom_at(scratch_path("proc"), scratch_path("used")).resident,
                     8000 * 1024);
    put("proc/self/cgroup", "0::/app\n");
    put("used/app/memory.max", "5000000\n");
    put("used/app/memory.current", "4000000\n");
    put("used/app/memory.stat", "anon 1000000\ninactive_file 2000000\nactive_file 500000\n");
    assert_int_equal(quota_headroom_at(scratch_path("proc"), scratch_path("used")).resident,
                     3500000);
    put("proc/self/cgroup", "5:memory:/app\n");
    put("used/memory/memory.limit_in_bytes", "5000000\n");
    put("used/memory/memory.usage_in_bytes", "3000000\n");
    put("used/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 500000\n");
    assert_int_equal(quota_headroom_at(scratch_path("proc"), scratch_path("used")).resident,
                     2500000);
}

UNIT_TEST(the_commit_limit_applies_only_under_strict_overcommit)
{
    put("strict/meminfo", "CommitLimit:   900 kB\nCommitted_AS:   400 kB\n");
    put("strict/sys/vm/admin_reserve_kbytes", "100\n");
    put("strict/sys/vm/overcommit_memory", "0\n");
    assert_true(quota_headroom_at(scratch_path("strict"), "").reservable > 900 << 10);
    put("strict/sys/vm/overcommit_memory", "2\n");
    assert_int_equal(quota_headroom_at(scratch_path("strict"), "").reservable, 400 * 1024);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tightest_ancestor_wins_in_version_2),
        cmocka_unit_test(a_container_sees_its_own_group_as_the_root_in_version_1),
        cmocka_unit_test(no_quota_is_no_limit),
        cmocka_unit_test(headroom_is_what_is_unused_and_cached_files_count_as_unused),
        cmocka_unit_test(the_commit_limit_applies_only_under_strict_overcommit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
