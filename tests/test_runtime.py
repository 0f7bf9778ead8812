"""Threads, the pool, and the choice of instruction set."""

import ctypes
import os
import platform
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import threadpoolctl

import tenprim as tp
from support.arrays import assert_identical, at_thread_counts
from tenprim._runtime import isa, threads

CORES = len(os.sched_getaffinity(0))


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "100000 100000"}, 1),
        ({"cpu.max": "max 100000"}, np.inf),
        ({"jobs/cpu.max": "150000 100000", "jobs/ours/cpu.max": "max 100000"}, 1.5),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 0.5),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, np.inf),
        ({}, np.inf),
    ],
)
def test_a_containers_quota_sets_the_default(files, cores, tmp_path, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": "0::/jobs/ours"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert threads.cgroup_cpus(tmp_path) == cores
    assert threads.default_threads(tmp_path) == min(np.ceil(cores), CORES)


@pytest.mark.parametrize(
    ("groups", "cores"),
    [
        (b"4:cpu,cpuacct:/caf\xe9 jobs\n5:memory:/tight\n", 2),
        (b"4:cpuset:/tight\n3:name=systemd:/tight\n", np.inf),
        (b"0::/caf\xe9 jobs\n", 3),
    ],
)
def test_only_the_cpu_controllers_group_counts(groups, cores, tmp_path):
    ours = os.fsdecode(b"caf\xe9 jobs")
    files = {"proc/self/cgroup": groups, f"sys/fs/cgroup/{ours}/cpu.max": b"300 100"}
    for folder, quota in ((f"cpu,cpuacct/{ours}", b"200"), ("cpu/tight", b"100")):
        files[f"sys/fs/cgroup/{folder}/cpu.cfs_quota_us"] = quota
        files[f"sys/fs/cgroup/{folder}/cpu.cfs_period_us"] = b"100"
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text)
    assert threads.cgroup_cpus(tmp_path) == cores


def test_the_default_follows_the_environment_and_the_affinity(run_python):
    report = "import tenprim; print(tenprim.get_num_threads())"
    assert run_python(report, OMP_NUM_THREADS="7,2") == "7"
    pin = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); "
    assert run_python(pin + report, OMP_NUM_THREADS=None) == "1"


def test_threads_start_only_for_large_calls_and_within_the_limit(run_python):
    script = """
        import os, numpy as np, tenprim as tp
        count = lambda: len(os.listdir("/proc/self/task"))
        x, before = np.ones(2_000_000), count()
        unary = tp.traits.PointwiseUnary(tp.traits.AnalyticUnaryOp.EXP)
        def planned(n):
            context = tp.CpuContext(n)
            plan = tp.CpuAnalytic.plan(context, unary, [x.shape] * 2)
            tp.CpuAnalytic.execute(context, plan, 1, [x], 0, x.copy())
        tp.set_num_threads(3)
        for call, argument in ((tp.exp, x[:100]), (planned, 1), (tp.exp, x), (planned, 5)):
            call(argument)
            print(count() - before, end=" ")
    """
    assert run_python(script) == "0 0 2 4"


def test_threadpoolctl_limits_every_thread():
    def limited():
        with threadpoolctl.threadpool_limits(2, "openmp"), ThreadPoolExecutor(1) as pool:
            inside = pool.submit(tp.get_num_threads).result()
        return inside, tp.get_num_threads()

    assert at_thread_counts(limited, [5]) == [(2, 5)]


@pytest.mark.parametrize("api", ["openmp", "blas", None])
def test_limits_that_overlap_on_two_threads_both_end(api):
    def overlapped():
        with ThreadPoolExecutor(1) as other:
            first = threadpoolctl.threadpool_limits(1, "openmp")
            second = other.submit(threadpoolctl.threadpool_limits, 2, api).result()
            seen = [tp.get_num_threads()]
            first.restore_original_limits()
            seen.append(tp.get_num_threads())
            other.submit(second.restore_original_limits).result()
        return [*seen, tp.get_num_threads()]

    with threadpoolctl.threadpool_limits(None):  # BLAS's own setting is for the process
        assert at_thread_counts(overlapped, [5]) == [[1, 5 if api == "blas" else 2, 5]]


def test_a_limit_ends_with_the_thread_that_set_it(run_python):
    script = """
        import os, warnings, threadpoolctl, tenprim as tp
        from concurrent.futures import ThreadPoolExecutor
        warnings.simplefilter("ignore", DeprecationWarning)
        with ThreadPoolExecutor(1) as other:
            other.submit(threadpoolctl.threadpool_limits, 1, "openmp").result()
            if not os.fork():
                os._exit(tp.get_num_threads())
            print(tp.get_num_threads(), os.waitstatus_to_exitcode(os.wait()[1]), end=" ")
        print(tp.get_num_threads())
    """
    assert run_python(script, OMP_NUM_THREADS="3") == "1 3 3"


def test_a_team_keeps_its_threads_between_calls(run_python):
    script = """
        import os, numpy as np, tenprim as tp
        large, pair = np.ones(2_000_000), np.ones((2, 120, 120)) + np.eye(120)
        tp.linalg.inv(pair)
        before, seen = set(os.listdir("/proc/self/task")), set()
        tp.set_num_threads(8)
        for _ in range(20):
            tp.exp(large), tp.linalg.inv(pair)
            seen.update(os.listdir("/proc/self/task"))
        print(len(seen - before))
    """
    assert 0 < int(run_python(script, OMP_NUM_THREADS="1")) <= 7 + 8  # the trial's may linger


@pytest.mark.memory
@pytest.mark.parametrize("megabytes", [30, 300])
def test_a_call_runs_on_the_threads_that_there_is_room_for(megabytes, run_python):
    script = f"""
        import resource, numpy as np, tenprim as tp
        x = np.ones(2_000_000)
        expected = tp.sum(tp.exp(x))
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + ({megabytes} << 20), resource.RLIM_INFINITY))
        tp.set_num_threads(16)
        print(all(tp.sum(tp.exp(x)) == expected for _ in range(3)))
    """
    assert run_python(script, OMP_NUM_THREADS="1", OMP_STACKSIZE="64M") == "True"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="sets bits of MXCSR")
def test_workers_take_the_callers_floating_point_mode_for_the_call(run_python):
    script = """
        import ctypes, numpy as np, tenprim as tp
        x = np.full(4_000_000, 2.0**-126, np.float32)
        kept = lambda: np.count_nonzero(tp.multiply(x, 0.5).view(np.uint32))
        libm, mode = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
        for _ in range(3):
            print(kept(), end=" ")
            libm.fegetenv(mode)
            mode[7] ^= 0x8000  # flush to zero
            libm.fesetenv(mode)
    """
    assert run_python(script, OMP_NUM_THREADS="3") == "4000000 0 4000000"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="sets bits of MXCSR")
def test_a_sort_keeps_subnormals_that_the_caller_takes_for_zeros(run_python):
    script = """
        import ctypes, numpy as np, tenprim as tp
        bits = np.random.default_rng(0).integers(1, 1000, 300_000, np.uint32)
        libm, mode = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
        libm.fegetenv(mode)
        mode[7] |= 0x8040
        libm.fesetenv(mode)
        for x in (bits, bits[:5000]):
            print(np.array_equal(tp.sort(x.view(np.float32)).view(np.uint32), np.sort(x)), end=" ")
    """
    assert run_python(script, OMP_NUM_THREADS="2") == "True True"


@pytest.mark.parametrize(
    ("variables", "spins"),
    [({}, "3000"), ({"GOMP_SPINCOUNT": "77"}, "77"), ({"OMP_WAIT_POLICY": "passive"}, "0")],
)
@pytest.mark.skipif("gcc" not in tp.show_config("dicts")["compiler"], reason="asks libgomp")
def test_idle_threads_spin_briefly_unless_the_user_says(variables, spins, run_python):
    script = """
        import os
        os.dup2(1, 2)
        before = dict(os.environ)
        import tenprim
        assert dict(os.environ) == before
    """
    cleared = {"GOMP_SPINCOUNT": None, "OMP_WAIT_POLICY": None}
    assert f"GOMP_SPINCOUNT = '{spins}'" in run_python(
        script, OMP_DISPLAY_ENV="verbose", **cleared | variables
    )


@pytest.mark.parametrize(("variable", "spins"), [(None, "1"), ("7", "7")])
def test_llvms_idle_threads_spin_briefly_too(variable, spins, run_python):
    runtime = ctypes.CDLL(threads.team.__file__)
    if not hasattr(runtime, "kmp_get_blocktime"):
        pytest.skip("the runtime is libgomp")
    script = """
        import ctypes, numpy as np, tenprim as tp
        tp.exp(np.ones(2_000_000))
        print(ctypes.CDLL(tp._runtime.team.__file__).kmp_get_blocktime())
    """
    variables = {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": None, "KMP_BLOCKTIME": variable}
    assert run_python(script, **variables) == spins


def test_many_python_threads_at_once(rng):
    x = rng.standard_normal((300, 400))
    w = tp.constant(x.T)

    def job(start):
        return tp.sum(tp.softmax(tp.add(tp.matmul(x, w[:, start % 7 :]), start)), axis=0)

    with ThreadPoolExecutor(6) as pool:
        for start, result in enumerate(pool.map(job, range(60))):
            assert_identical(result, job(start))


def test_a_large_call_releases_the_gil():
    x = np.broadcast_to(np.arange(1000.0), (300_000, 1000))
    events = []
    started = threading.Event()

    def compute():
        started.set()
        tp.sum(x)
        events.append("computed")

    worker = threading.Thread(target=compute)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)  # so only a call that lets go of the GIL lets this thread run
    try:
        worker.start()
        started.wait()
        events.append("ran")
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert events == ["ran", "computed"]


def pooled():
    return tp.show_config("dicts")["pool_bytes"]


@pytest.mark.memory
def test_freed_results_are_reused_until_released():
    x = np.ones(1_000_000)
    tp.release_memory()
    result = tp.add(x, x)
    address = result.ctypes.data
    assert result.flags.owndata
    assert address % 64 == 0
    del result
    assert pooled() >= x.nbytes
    assert tp.negative(x).ctypes.data == address
    tp.release_memory()
    assert pooled() == 0
    del x
    assert pooled() == 0  # NumPy's own arrays never enter it


def test_a_result_can_be_resized():
    result = tp.add(np.arange(10_000), 1)
    result.resize(30_000, refcheck=False)
    assert_identical(result, np.pad(np.arange(1, 10_001), (0, 20_000)))


@pytest.mark.memory
def test_the_pool_is_bounded(run_python):
    script = """
        import numpy as np, tenprim as tp
        results = [tp.negative(np.ones(n * 100_000)) for n in range(1, 20)]
        del results
        print(0 < tp.show_config("dicts")["pool_bytes"] <= 8 << 20)
    """
    assert run_python(script, TENPRIM_POOL_MB="8") == "True"


@pytest.mark.memory
def test_the_pool_is_given_up_before_a_call_fails(run_python):
    script = """
        import resource, numpy as np, tenprim as tp
        ones = lambda megabytes: np.broadcast_to(np.int8(1), megabytes << 20)
        tp.negative(ones(480))
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (350 << 20), resource.RLIM_INFINITY))
        print(tp.negative(ones(600))[-1])
    """
    assert run_python(script) == "-1"


def test_the_instruction_set_can_be_capped(run_python):
    report = "import tenprim; print(tenprim.show_config('dicts')['instruction_set'])"
    assert run_python(report, TENPRIM_ISA="baseline") == "baseline"
    assert run_python(report, TENPRIM_ISA=None) == isa.available()[-1]
    refusal = "try: import tenprim\nexcept ValueError as error: print(error)"
    assert "TENPRIM_ISA is 'sse9'" in run_python(refusal, TENPRIM_ISA="sse9")


def test_show_config_prints(capsys):
    tp.show_config()
    assert f"instruction set: {isa.ACTIVE}\n" in capsys.readouterr().out
