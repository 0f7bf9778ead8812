"""Calls into LAPACK leave the rest of the process as they found it."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import threadpoolctl

import tenprim as tp
from support.arrays import assert_identical

START = """
        import os, signal, threading, numpy as np, scipy.linalg, threadpoolctl, tenprim as tp
        def limits():
            pools = threadpoolctl.threadpool_info()
            return {pool["num_threads"] for pool in pools if pool["user_api"] == "blas"}
        a, before = np.random.default_rng(0).random((6, 200, 200)), limits()
"""
TWO_THREADS = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "2")


def test_overlapping_calls_have_the_same_bits_and_restore_the_limits(rng):
    a = rng.standard_normal((4, 200, 200))
    expected = tp.linalg.inv(a)
    before = threadpoolctl.threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(tp.linalg.inv, [a] * 12):
            assert_identical(result, expected)
        assert threadpoolctl.threadpool_info() == before


def test_a_users_limits_work_after_a_call_on_another_thread(run_python):
    script = """
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor(2) as pool:
            expected, *_ = pool.map(tp.linalg.inv, [a] * 4)
            assert limits() == before
            with threadpoolctl.threadpool_limits(1, "blas"):
                assert limits() == {1}
                assert (pool.submit(tp.linalg.inv, a).result() == expected).all()
                assert limits() == {1}
            with threadpoolctl.threadpool_limits(2, "blas"):
                assert (pool.submit(tp.linalg.inv, a).result() == expected).all()
        print(limits() == before)
    """
    assert run_python(START + script, **TWO_THREADS) == "True"


def test_an_interrupt_at_any_moment_restores_the_limits(run_python):
    script = """
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        tp.linalg.inv(a[0])
        for microseconds in range(1, 400, 2):
            try:
                signal.setitimer(signal.ITIMER_REAL, microseconds * 1e-6)
                while True:
                    tp.linalg.det(a[0, :70, :70])
            except KeyboardInterrupt as error:
                kept = error
        print(limits() == before)
    """
    assert run_python(START + script, **TWO_THREADS) == "True"


def test_a_child_can_be_forked_during_another_threads_first_call(run_python):
    script = """
        import os, signal, sys, threading, time, warnings, numpy as np, tenprim as tp
        warnings.simplefilter("ignore", DeprecationWarning)
        a, forks = np.eye(400) + 1, 0
        calls = threading.Thread(target=lambda: [tp.linalg.inv(a) for _ in range(30)])
        calls.start()
        while "scipy" not in sys.modules:
            time.sleep(0.001)
        while not forks or calls.is_alive() and forks < 5:
            if not os.fork():
                signal.alarm(20)
                os._exit(int(not np.allclose(tp.linalg.solve(a, a[0]), np.eye(400)[0])))
            assert os.wait()[1] == 0
            forks += 1
        calls.join()
        print("done")
    """
    assert run_python(script, **TWO_THREADS) == "done"


def test_more_threads_than_blas_has_buffers_for(run_python):
    script = """
        import os, numpy as np, tenprim as tp
        os.dup2(1, 2)
        a = np.broadcast_to(np.eye(200) + 1, (600, 200, 200))
        tp.linalg.det(a[0])
        before = len(os.listdir("/proc/self/task"))
        tp.set_num_threads(300)
        print(np.allclose(tp.linalg.det(a), 201), len(os.listdir("/proc/self/task")) - before)
    """
    right, started = run_python(script, OMP_NUM_THREADS="1").split()
    assert right == "True"
    tp.linalg.inv(np.eye(200))
    if any(pool["prefix"] == "libscipy_openblas" for pool in threadpoolctl.threadpool_info()):
        assert int(started) < 128
