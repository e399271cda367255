"""The .tflite on 64-bit ARM Linux, emulated by qemu, beside Python on this machine.

Needs `micromamba` and `uv` on PATH, and Debian's `qemu-user` and `libc6-arm64-cross`. The times
are the emulator's, and say nothing of a phone's.
"""

import importlib.metadata
import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import typer
from agreement import ROOT, WRAPPER, Agreement, Timed

_PYTHON = "3.14"
_LIBC = Path("/usr/aarch64-linux-gnu/lib")
_TRANSLATE = """
import json, runpy, sys, time
translator = runpy.run_path(sys.argv[1])["Translator"](sys.argv[2])
results = []
for line in json.load(sys.stdin):
    began = time.perf_counter()
    results.append([translator.translate(line).text, time.perf_counter() - began])
json.dump(results, sys.stdout)
"""


class Core(NamedTuple):
    """What Linux reports of a core. LiteRT chooses its kernels by that."""

    part: int
    features: str


_BASE = "fp asimd aes pmull sha1 sha2 crc32 cpuid"
CORES = {
    "cortex-a53": Core(0xD03, _BASE),
    "cortex-a76": Core(0xD0B, f"{_BASE} atomics fphp asimdhp asimdrdm asimddp"),
}
"""One without the int8 dot product, and one with it."""


def _install(folder: Path) -> None:
    """An ARM Python with this machine's release of LiteRT. Only the first call downloads."""
    if not (folder / "python").exists():
        conda = ["micromamba", "create", "--quiet", "--yes", "--prefix", folder / "python"]
        conda += ["--platform=linux-aarch64", "--channel=conda-forge", f"python={_PYTHON}"]
        subprocess.run(conda, check=True, env=os.environ | {"CONDA_OVERRIDE_GLIBC": "2.28"})
    wheels = [f"{name}=={importlib.metadata.version(name)}" for name in ("ai-edge-litert", "numpy")]
    pip = ["uv", "pip", "install", "--quiet", "--target", folder / "packages"]
    pip += ["--python-platform=aarch64-manylinux_2_28", f"--python-version={_PYTHON}"]
    subprocess.run([*pip, *wheels], check=True)


def _translate(folder: Path, name: str, agreement: Agreement) -> list[Timed]:
    # qemu looks for each file in this root first. It would pass on this machine's own cpuinfo.
    root, core = folder / name, CORES[name]
    shutil.copytree(_LIBC, root / "lib", dirs_exist_ok=True)
    (root / "proc").mkdir(exist_ok=True)
    cpuinfo = (
        f"Features\t: {core.features}\nCPU implementer\t: 0x41\nCPU architecture: 8\n"
        f"CPU variant\t: 0x0\nCPU part\t: {core.part:#x}\nCPU revision\t: 0\n\n"
    )
    processors = range(os.cpu_count() or 1)
    (root / "proc/cpuinfo").write_text("".join(f"processor\t: {n}\n{cpuinfo}" for n in processors))
    python = ["qemu-aarch64", "-cpu", name, "-L", root, folder / "python/bin/python"]
    done = subprocess.run(
        [*python, "-c", _TRANSLATE, WRAPPER, agreement.tflite],
        input=json.dumps(agreement.sources).encode(),
        stdout=subprocess.PIPE,
        check=True,
        env=os.environ | {"PYTHONPATH": str(folder / "packages")},
    )
    return list(map(Timed._make, json.loads(done.stdout)))


def main(
    model: str,
    source: Path,
    reference: Path,
    lines: int = 200,
    core: list[str] | None = None,
    folder: Path = ROOT / ".build/arm",
) -> None:
    """Print agreement and BLEU on each `core`. Fail if one is not close to Python."""
    if unknown := set(core or ()) - set(CORES):
        raise typer.BadParameter(f"{min(unknown)} is not one of {', '.join(CORES)}")
    agreement = Agreement(model, source, reference, lines)
    _install(folder := folder.resolve())
    results = {name: _translate(folder, name, agreement) for name in core or CORES}
    raise typer.Exit(not agreement.report(results))


if __name__ == "__main__":
    typer.run(main)
