"""Signals to the command, and what the library leaves of the process that hosts it."""

import os
import signal
import subprocess
import sys
import textwrap
import time

import pytest
import toy

DOOR, PORTE = "The door is open.", "La porte est ouverte."


def host(program, *arguments):
    command = [sys.executable, "-c", textwrap.dedent(program), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_stops_a_long_line_and_leaves_nothing(number, tmp_path):
    (source := tmp_path / "a.txt").write_text("We left early and then " * 4000)
    command = [*toy.COMMAND, "translate", "-i", source, "-o", tmp_path / "b.txt", "--n-best=32"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as process:
        while not list(tmp_path.glob(".staging-*")):
            assert process.poll() is None
            time.sleep(0.01)
        time.sleep(0.5)
        process.send_signal(number)
        assert (process.stderr.read(), process.wait()) == (b"", -number)
    assert list(tmp_path.iterdir()) == [source]


def test_ctrl_c_reaches_a_program_while_the_interpreter_is_still_at_work():
    done = host("""
        import signal, sys, threading, traceback
        from gnmt_tf import Translator
        translator = Translator.load()
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        try:
            translator.translate(["We left early and then " * 4000], n_best=32)
        except KeyboardInterrupt:
            print([frame.f_code.co_name for frame in sys._current_frames().values()])
            print(translator.translate(["The door is open."])[0].text)
    """)
    assert "__call__" in done.stdout
    assert done.stdout.endswith(f"{PORTE}\n")


FORKING = """
    import multiprocessing, sys
    from gnmt_tf import Translator
    from gnmt_tf import UserError
    translator = Translator.load(sys.argv[1], runtime=sys.argv[2])
    def work(_):
        try:
            return {one.text for one in translator.translate(["The door is open."] * 1200)}
        except UserError as error:
            return error
    work(0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        print(pool.apply_async(work, [0]).get(60), work(0))
"""


@pytest.mark.parametrize("where", ["here", "on a server"])
def test_a_forked_child_translates(where, request):
    model = "included" if where == "here" else request.getfixturevalue("server").address
    assert host(FORKING, model, "auto").stdout == f"{ {PORTE} } { {PORTE} }\n"


def test_a_forked_child_is_refused_tensorflow_and_does_not_hang():
    out = host(FORKING, "included", "savedmodel").stdout
    assert out.startswith("TensorFlow cannot run in a forked process")
    assert out.endswith(f"{ {PORTE} }\n")


def test_the_hosts_stderr_is_never_swallowed():
    done = host("""
        import os, threading
        from gnmt_tf import Translator
        loading = threading.Thread(target=lambda: [Translator.load() for _ in range(5)])
        loading.start()
        written = 0
        while loading.is_alive():
            written += os.write(2, b"@")
            loading.join(0.001)
        print(written)
    """)
    assert done.stderr.count("@") == int(done.stdout)


@pytest.mark.parametrize("imported", ["os", "tensorflow, tf_keras"])
def test_training_leaves_the_host_as_it_was(imported, toy_corpus, tmp_path):
    """A step of this size diverges, which ends the run before its export."""
    program = f"""
        import logging, os, random, signal, sys, numpy, {imported}
        from gnmt_tf import UserError
        from gnmt_tf import api
        logging.basicConfig(level="INFO", stream=sys.stdout, force=True)
        def state():
            return (
                dict(os.environ), random.getstate(), numpy.random.get_state()[1].tolist(),
                [logging.getLogger(name).level for name in ("tensorflow", "absl", "gnmt_tf")],
                [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
                "tensorflow" in sys.modules,
            )
        before = state()
        try:
            api.train(*sys.argv[1:], preset="tiny", settings={{"learning_rate": 1e30}})
        except UserError as error:
            print(error)
        assert state() == before, [n for n, x in enumerate(state()) if x != before[n]]
    """
    out = host(program, toy_corpus, tmp_path).stdout
    assert "kept 300 pairs" in out
    assert "training diverged" in out


def test_a_card_that_tensorflow_cannot_use_is_named_with_the_remedy(
    toy_corpus, tmp_path, monkeypatch
):
    (driver := tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho Tesla T4\n")
    driver.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "99")  # no real card answers
    code, _, err = toy.gnmt(
        "train", toy_corpus, "-o", tmp_path / "run", "--set=max_pieces=16", "--set=segmenter=char"
    )
    assert code == 1  # every pair is too long
    assert "cannot use this machine's Tesla T4: it needs the gpu extra" in err
    assert "training on the CPU" in err
