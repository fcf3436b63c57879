"""Packs the sandbox's toolbox as a Lambda layer for x86-64. It runs nothing that it packs, so it works on macOS too.

Usage: build.py ZIP UV PYTHON_DIR

Lambda unpacks a layer in /opt, and has /opt/bin on its PATH. PYTHON_DIR gets a Python of the runtime's version for this
machine, which compiles the bytecode, and which the local host lends to the function.
"""

import asyncio
import hashlib
import os
import shutil
import stat
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

import rattler
from elftools.elf.dynamic import DynamicSection
from elftools.elf.elffile import ELFFile
from elftools.elf.gnuversions import GNUVerNeedSection

HERE = Path(__file__).parent
PYTHON = "3.13"
PROGRAMS = "git tar gzip gunzip unzip find xargs diff cmp patch make which jq rg".split()
# Lambda allows 250 MiB for a function and its layers. The function needs less than 12.
MAX_BYTES = 238 << 20
# What Amazon Linux 2023 gives the function.
GLIBC = (2, 34)
IMAGE_LIBRARIES = set(
    "ld-linux-x86-64.so.2 libc.so.6 libm.so.6 libdl.so.2 libpthread.so.0 librt.so.1 libutil.so.1 libresolv.so.2 "
    "libstdc++.so.6 libgcc_s.so.1 libz.so.1".split()
)
# Git's servers, its WebDAV helpers, and what needs Perl, Python or Tk.
UNUSED_GIT = "archimport citool cvs* daemon gui* http-backend http-fetch http-push imap-send instaweb p4 send-email shell svn".split()
# An agent commits under this name until a repository or the workspace sets another.
GIT_SETTINGS = "[user]\n\tname = Talaria\n\temail = talaria@localhost\n[init]\n\tdefaultBranch = main\n"


def conda_install(specs: list[str], into: Path, for_lambda: bool) -> None:
    """Installs from conda-forge, for Lambda or else for this machine."""
    subdir = rattler.Subdir("linux-64") if for_lambda else rattler.Subdir.current()
    system = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0"))
        for name, version in (("__glibc", "%d.%d" % GLIBC), ("__linux", "5.10"), ("__unix", "0"))
    ]

    async def install() -> None:
        virtual = system if for_lambda else rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], specs, platforms=[subdir, "noarch"], virtual_packages=virtual)
        await rattler.install(
            records, into, platform=subdir, show_progress=False, execute_link_scripts=False,
            alternative_target_prefix="/opt/tools" if for_lambda else None,
        )

    asyncio.run(install())


def files_in(folder: Path) -> Iterator[Path]:
    return (path for path in sorted(folder.rglob("*")) if path.is_symlink() or path.is_file())


def needs_of(path: Path) -> list[str]:
    """Lists the libraries that a file loads, and refuses one that needs a later glibc than Lambda's."""
    with path.open("rb") as file:
        if file.read(4) != b"\x7fELF":
            return []
        needed: list[str] = []
        for section in ELFFile(file).iter_sections():
            if isinstance(section, DynamicSection):
                needed += [tag.needed for tag in section.iter_tags("DT_NEEDED")]
                # Lambda's LD_LIBRARY_PATH comes before a RUNPATH, though not before an RPATH.
                if "tools" in path.parts[-4:-1] and any(section.iter_tags("DT_RUNPATH")):
                    sys.exit(f"{path.name} would load the image's libraries in place of the layer's.")
            elif isinstance(section, GNUVerNeedSection):
                for name in (version.name for _, versions in section.iter_versions() for version in versions):
                    if name.startswith("GLIBC_2") and tuple(map(int, name[6:].split("."))) > GLIBC:
                        sys.exit(f"{path.name} needs {name}, which Lambda lacks.")
        return needed


def add_programs(prefix: Path, layer: Path) -> None:
    """Copies the programs and only the libraries that they load. Those stay out of /opt/lib, where the image's own programs would find them."""
    tools = layer / "tools"
    unused = shutil.ignore_patterns("mergetools", "scalar", "*.sample", *(f"git-{name}" for name in UNUSED_GIT))
    for folder in ("libexec/git-core", "share/git-core"):
        shutil.copytree(prefix / folder, tools / folder, ignore=unused)
    for name in [f"bin/{program}" for program in PROGRAMS] + ["ssl/cacert.pem", "etc/gitconfig"]:
        (tools / name).parent.mkdir(exist_ok=True)
        shutil.copy(prefix / name, tools / name)
    with (tools / "etc/gitconfig").open("a") as settings:
        settings.write(GIT_SETTINGS)
    for program in PROGRAMS:
        (layer / "bin" / program).symlink_to(f"../tools/bin/{program}")
    (tools / "lib").mkdir()
    link_twins(tools)
    waiting = [path for path in files_in(tools) if not path.is_symlink()]
    while waiting:
        for library in needs_of(waiting.pop()):
            if (prefix / "lib" / library).exists() and not (tools / "lib" / library).exists():
                waiting.append(Path(shutil.copy(prefix / "lib" / library, tools / "lib")))


def link_twins(folder: Path) -> None:
    """Git is one program under a hundred names."""
    first: dict[bytes, Path] = {}
    for path in files_in(folder):
        if path.stat().st_size > 100_000 and (twin := first.setdefault(hashlib.sha256(path.read_bytes()).digest(), path)) != path:
            path.unlink()
            path.symlink_to(os.path.relpath(twin, path.parent))


def add_packages(uv: str, python: Path, layer: Path) -> None:
    packages = layer / "python"
    subprocess.run(
        [uv, "pip", "install", "--quiet", "--python", python, "--target", packages, "--python-platform", "x86_64-manylinux_%d_%d" % GLIBC,
         "--only-binary", ":all:", "--no-deps", "--link-mode", "copy", "--requirement", HERE / "packages.txt"],
        check=True,
    )
    for program in ("uv", "uvx"):
        (packages / "bin" / program).rename(layer / "bin" / program)
    for name in ("pip", "pip3"):
        (layer / "bin" / name).write_text('#!/bin/sh\nexec python3 -m pip "$@"\n')
        (layer / "bin" / name).chmod(0o755)
    for folder in [packages / "bin", packages / "share", *packages.rglob("tests")]:
        shutil.rmtree(folder, ignore_errors=True)
    for path in list((packages / "fontTools").rglob("*.so")):  # Each has a twin in Python.
        path.unlink()
    for path in list(files_in(packages)):
        # A RECORD holds the hashes of scripts that name this machine's folders.
        if path.suffix in {".pyi", ".pyx", ".pxd", ".pxi", ".c", ".cpp", ".h", ".a", ".exe"} or path.name in {"RECORD", ".lock"}:
            path.unlink()
    # /opt is read-only, so Python could never keep bytecode that it made later. A zip keeps no exact times, hence the hashes.
    subprocess.run(
        [python, "-W", "ignore", "-m", "compileall", "-q", "--invalidation-mode", "unchecked-hash", "-s", layer, "-p", "/opt", "-x", "/pip/", packages],
        check=True, env={**os.environ, "PYTHONHASHSEED": "0"},
    )


def check(layer: Path) -> int:
    """Refuses a layer that Lambda could not hold or load, and returns its size."""
    files = [path for path in files_in(layer) if not path.is_symlink()]
    present = IMAGE_LIBRARIES | {path.name for path in files}
    for path in files:
        if missing := set(needs_of(path)) - present:
            sys.exit(f"{path.name} loads {', '.join(sorted(missing))}, which neither Lambda nor the layer has.")
    size = sum(path.stat().st_size for path in files)
    if size > MAX_BYTES:
        sys.exit(f"The toolbox has {size >> 20} MiB, and Lambda has room for {MAX_BYTES >> 20}.")
    return size


def pack(layer: Path, target: Path) -> None:
    """Writes the same bytes for the same files, so that a deploy uploads the layer only when it has changed."""
    partial = target.with_suffix(".partial")
    with zipfile.ZipFile(partial, "w") as archive:
        for path in files_in(layer):
            entry = zipfile.ZipInfo(path.relative_to(layer).as_posix())
            if path.is_symlink():
                mode, data = stat.S_IFLNK | 0o777, os.readlink(path).encode()
            else:
                mode, data = stat.S_IFREG | (0o755 if os.access(path, os.X_OK) else 0o644), path.read_bytes()
            entry.external_attr = mode << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    partial.replace(target)


def main(target: Path, uv: str, python_dir: Path) -> None:
    conda_install([f"python {PYTHON}.*"], python_dir, for_lambda=False)
    with tempfile.TemporaryDirectory() as work:
        prefix, layer = Path(work, "conda"), Path(work, "layer")
        (layer / "bin").mkdir(parents=True)
        pins = [line for line in (HERE / "programs.txt").read_text().splitlines() if not line.startswith("#")]
        conda_install(pins, prefix, for_lambda=True)
        add_programs(prefix, layer)
        add_packages(uv, python_dir / "bin" / "python3", layer)
        size = check(layer)
        pack(layer, target)
    print(f"The toolbox has {size >> 20} MiB, and {target.stat().st_size >> 20} MiB zipped.", file=sys.stderr)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
