/* On imaginary machines. This program replaces hwloc's binding functions, to give the process any
 * mask and to see what it asks for. */
#include "engine/base/common.h"
#include "engine/threads/topology.h"
#include "tests/support/synthetic_machine.h"
#include "tests/support/unit.h"

static const char *mask;

/* Of the latest requests; empty if there was none. */
static struct {
    char cpus[64], nodes[64];
    hwloc_membind_policy_t policy;
} bound;

int hwloc_get_cpubind(hwloc_topology_t topology UNUSED, hwloc_cpuset_t set, int flags UNUSED)
{
    return hwloc_bitmap_list_sscanf(set, mask);
}

int hwloc_set_cpubind(hwloc_topology_t topology UNUSED, hwloc_const_cpuset_t set, int flags UNUSED)
{
    hwloc_bitmap_list_snprintf(bound.cpus, sizeof bound.cpus, set);
    return 0;
}

int hwloc_set_membind(hwloc_topology_t topology UNUSED, hwloc_const_bitmap_t set,
                      hwloc_membind_policy_t policy, int flags UNUSED)
{
    hwloc_bitmap_list_snprintf(bound.nodes, sizeof bound.nodes, set);
    bound.policy = policy;
    return 0;
}

int hwloc_set_area_membind(hwloc_topology_t topology, const void *addr UNUSED, size_t len UNUSED,
                           hwloc_const_bitmap_t set, hwloc_membind_policy_t policy, int flags)
{
    return hwloc_set_membind(topology, set, policy, flags);
}

static struct topology *open_machine(const char *description, const struct synthetic_kind *kinds,
                                     const char *cpus, size_t core_limit)
{
    struct error error;
    assert_true(synthetic_machine_use(description, kinds));
    mask = cpus;
    struct topology *topology = topology_create(core_limit, &error);
    assert_succeeds(topology, &error);
    return topology;
}

/* Each team as workers x speed @ node. */
static void assert_teams(const struct topology *topology, size_t workers, const char *expected)
{
    char text[256] = "";
    struct teams teams = topology_teams(topology, workers);
    for (size_t i = 0; i < teams.count; i++)
        snprintf(text + strlen(text), sizeof text - strlen(text), "%s%zux%zu@%u", i ? " " : "",
                 teams.team[i].workers, teams.team[i].speed, teams.team[i].node);
    assert_string_equal(text, expected);
}

static const char *cpus_of(const struct topology *topology, size_t worker, size_t workers)
{
    struct teams teams = topology_teams(topology, workers);
    memset(&bound, 0, sizeof bound);
    topology_bind_thread(topology, &teams, worker);
    return bound.cpus;
}

UNIT_TEST(on_one_node_workers_are_pinned_only_when_they_fill_the_mask)
{
    struct topology *topology = open_machine("core:4 pu:2", NULL, "0-7", 0);
    assert_teams(topology, 4, "4x8@0");
    assert_string_equal(cpus_of(topology, 1, 4), "2-3");
    assert_string_equal(cpus_of(topology, 5, 8), "3");
    assert_string_equal(cpus_of(topology, 1, 3), "");
    assert_string_equal(cpus_of(topology, 8, 9), "");
    assert_string_equal(bound.nodes, "");
    assert_false(topology_is_within_one_node(topology));
    topology_destroy(topology);
}

UNIT_TEST(pinning_can_be_asked_for_or_refused)
{
    struct topology *topology = open_machine("numa:2 core:2 pu:2", NULL, "0-7", 0);
    topology_set_pinning(topology, PIN_ALWAYS);
    assert_string_equal(cpus_of(topology, 0, 1), "0-1");
    assert_string_equal(cpus_of(topology, 1, 2), "4-5");
    assert_string_equal(cpus_of(topology, 2, 5), "1");
    assert_false(topology_pins(topology, 9));
    topology_set_pinning(topology, PIN_NEVER);
    assert_string_equal(cpus_of(topology, 3, 4), "4-7");
    topology_destroy(topology);

    topology = open_machine("core:4 pu:2", NULL, "0-7", 2);
    topology_set_pinning(topology, PIN_ALWAYS);
    assert_string_equal(cpus_of(topology, 0, 2), "");
    topology_destroy(topology);
}

UNIT_TEST(workers_spread_over_the_nodes_and_stay_on_their_own)
{
    struct topology *topology = open_machine("numa:3 core:4 pu:2", NULL, "0-23", 0);
    assert_teams(topology, 12, "4x8@0 4x8@1 4x8@2");
    assert_string_equal(cpus_of(topology, 5, 12), "10-11");
    assert_teams(topology, 5, "2x8@0 2x8@1 1x8@2");
    assert_string_equal(cpus_of(topology, 3, 5), "8-15");
    assert_string_equal(bound.nodes, "0-2");
    assert_int_equal(bound.policy, HWLOC_MEMBIND_INTERLEAVE);
    assert_teams(topology, 25, "25x8@0");
    assert_string_equal(cpus_of(topology, 24, 25), "");
    topology_bind_memory(topology, NULL, 0, 2);
    assert_string_equal(bound.nodes, "2");
    assert_int_equal(bound.policy, HWLOC_MEMBIND_BIND);
    assert_false(topology_is_within_one_node(topology));
    topology_destroy(topology);
}

UNIT_TEST(teams_follow_the_mask_and_are_one_when_they_cannot_be_kept_apart)
{
    struct topology *topology = open_machine("numa:3 core:4 pu:1", NULL, "7-11", 0);
    assert_teams(topology, 5, "1x8@1 4x8@2");
    assert_string_equal(cpus_of(topology, 1, 5), "8");
    topology_destroy(topology);
    topology = open_machine("numa:3 core:4 pu:1", NULL, "0-11", 6);
    assert_teams(topology, 6, "6x8@0");
    assert_string_equal(cpus_of(topology, 1, 12), "");
    topology_destroy(topology);
    topology = open_machine("numa:24 core:2 pu:1", NULL, "0-47", 0);
    assert_teams(topology, 48, "48x8@0");
    topology_destroy(topology);
}

UNIT_TEST(a_process_on_one_of_several_nodes_keeps_its_memory_there)
{
    struct topology *topology = open_machine("numa:3 core:4 pu:1", NULL, "4-7", 0);
    assert_true(topology_is_within_one_node(topology));
    assert_int_equal(topology_sizes(topology).memory_nodes, 1);
    assert_int_equal(topology_sizes(topology).machine_nodes, 3);
    assert_teams(topology, 4, "4x8@1");
    topology_spread_memory(topology, NULL, 0);
    assert_string_equal(bound.nodes, "1");
    topology_destroy(topology);
}

/* Two of the performance cores reach a higher frequency than the others. */
UNIT_TEST(performance_cores_get_workers_first)
{
    const struct synthetic_kind kinds[] = {
        {"0-3", {{"CoreType", "IntelAtom"}, {"FrequencyMaxMHz", "4300"}}},
        {"4-5", {{"CoreType", "IntelCore"}, {"FrequencyMaxMHz", "5500"}}},
        {"6-7", {{"CoreType", "IntelCore"}, {"FrequencyMaxMHz", "5800"}}},
        {0}};
    struct topology *topology = open_machine("core:8 pu:1", kinds, "0-7", 0);
    assert_int_equal(topology_default_workers(topology), topology_usable_cores(topology));
    assert_teams(topology, 8, "4x8@0 4x3@0");
    assert_string_equal(cpus_of(topology, 0, 8), "4");
    assert_teams(topology, 6, "4x8@0 2x3@0");
    assert_string_equal(cpus_of(topology, 5, 6), "0-3");
    assert_string_equal(cpus_of(topology, 2, 3), "");
    topology_destroy(topology);
    topology = open_machine("core:8 pu:1", kinds, "0-3", 0);
    assert_teams(topology, 4, "4x8@0");
    topology_destroy(topology);
}

UNIT_TEST(very_slow_cores_are_left_out_by_default)
{
    const struct synthetic_kind kinds[] = {{"0-3", {{"LinuxCapacity", "260"}}},
                                           {"4-6", {{"LinuxCapacity", "760"}}},
                                           {"7", {{"LinuxCapacity", "1024"}}},
                                           {0}};
    struct topology *topology = open_machine("core:8 pu:1", kinds, "0-7", 0);
    assert_int_equal(topology_default_workers(topology),
                     size_min(4, topology_usable_cores(topology)));
    assert_teams(topology, 8, "1x8@0 3x6@0 4x2@0");
    assert_string_equal(cpus_of(topology, 0, 4), "7");
    assert_string_equal(cpus_of(topology, 3, 4), "4-6");
    topology_destroy(topology);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_one_node_workers_are_pinned_only_when_they_fill_the_mask),
        cmocka_unit_test(pinning_can_be_asked_for_or_refused),
        cmocka_unit_test(workers_spread_over_the_nodes_and_stay_on_their_own),
        cmocka_unit_test(teams_follow_the_mask_and_are_one_when_they_cannot_be_kept_apart),
        cmocka_unit_test(a_process_on_one_of_several_nodes_keeps_its_memory_there),
        cmocka_unit_test(performance_cores_get_workers_first),
        cmocka_unit_test(very_slow_cores_are_left_out_by_default),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
