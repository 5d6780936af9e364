#include "app/base/launcher.h"
#include "tests/support/unit.h"

/* `settings` is the whole environment, as NAME=VALUE words. */
static void assert_launch(const char *settings, const char *expected)
{
    char *copy = strdup(settings);
    clearenv();
    for (char *rest = copy, *word; (word = strsep(&rest, " "));)
        putenv(word);
    struct launch launch = launcher_read();
    struct buffer seen = {0};
    launcher_append_path(&seen, "a.b/p.json");
    buffer_printf(&seen, " %zu/%zu %zu/%zu", launch.rank, launch.size, launch.local_rank,
                  launch.local_size);
    assert_string_equal(seen.data, expected);
    clearenv();
    buffer_free(&seen);
    free(copy);
}

#define SRUN \
    "SLURM_STEP_NUM_TASKS=11 SLURM_PROCID=9 SLURM_LOCALID=1 SLURM_STEP_TASKS_PER_NODE=4(x2),3 "
#define OPEN_MPI                                                                  \
    "OMPI_COMM_WORLD_RANK=4 OMPI_COMM_WORLD_SIZE=6 OMPI_COMM_WORLD_LOCAL_RANK=1 " \
    "OMPI_COMM_WORLD_LOCAL_SIZE=3"

UNIT_TEST(each_launcher_is_understood)
{
    assert_launch(OPEN_MPI, "a.b/p.4.json 4/6 1/3");
    assert_launch("PMI_RANK=2 PMI_SIZE=4 MPI_LOCALRANKID=0 MPI_LOCALNRANKS=2",
                  "a.b/p.2.json 2/4 0/2");
    assert_launch(SRUN "SLURM_NODEID=2", "a.b/p.9.json 9/11 1/3");
    assert_launch(SRUN "SLURM_NODEID=1", "a.b/p.9.json 9/11 1/4");
    assert_launch(SRUN "SLURM_NODEID=2 PMIX_RANK=9", "a.b/p.9.json 9/11 1/3");
    assert_launch(SRUN OPEN_MPI, "a.b/p.4.json 4/6 1/3");
}

UNIT_TEST(what_is_missing_or_senseless_is_unknown)
{
    assert_launch("HOME=/", "a.b/p.json 0/1 0/1");
    assert_launch("SLURM_PROCID=0 SLURM_NTASKS=8", "a.b/p.json 0/1 0/1");
    assert_launch("PMI_RANK=../x PMI_SIZE=2", "a.b/p.json 0/1 0/1");
    assert_launch("PMI_RANK=3", "a.b/p.3.json 3/0 0/1");
    assert_launch("PMI_RANK=3 PMI_SIZE=2 MPI_LOCALRANKID=5 MPI_LOCALNRANKS=0",
                  "a.b/p.3.json 3/0 0/1");
}

static struct core_share share_of(size_t rank, size_t ranks, size_t own, size_t host)
{
    return launcher_divide((struct launch){.local_rank = rank, .local_size = ranks}, own, host);
}

UNIT_TEST(unbound_ranks_take_every_core_once)
{
    size_t next = 0;
    for (size_t rank = 0; rank < 6; rank++) {
        struct core_share share = share_of(rank, 6, 64, 64);
        assert_true(share.placed);
        assert_int_equal(share.first, next);
        assert_in_range(share.count, 10, 11);
        next += share.count;
    }
    assert_int_equal(next, 64);
}

UNIT_TEST(more_ranks_than_cores_are_spread_evenly)
{
    for (size_t rank = 0; rank < 6; rank++) {
        assert_int_equal(share_of(rank, 6, 2, 2).first, rank / 3);
        assert_int_equal(share_of(rank, 6, 2, 2).count, 1);
    }
}

UNIT_TEST(a_binding_is_not_divided_again)
{
    struct core_share own_socket = share_of(1, 2, 96, 192);
    assert_true(own_socket.placed);
    assert_int_equal(own_socket.first, 0);
    assert_int_equal(own_socket.count, 96);

    struct core_share shared_socket = share_of(4, 6, 96, 192);
    assert_false(shared_socket.placed);
    assert_int_equal(shared_socket.count, 32);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_launcher_is_understood),
        cmocka_unit_test(what_is_missing_or_senseless_is_unknown),
        cmocka_unit_test(unbound_ranks_take_every_core_once),
        cmocka_unit_test(more_ranks_than_cores_are_spread_evenly),
        cmocka_unit_test(a_binding_is_not_divided_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
