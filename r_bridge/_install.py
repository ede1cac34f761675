"""Install the private runtime: a conda-forge environment in the user's cache folder."""

import asyncio
import os
import shutil
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import filelock
import rattler
from rattler import exceptions

from ._channels import source_of
from ._errors import RInstallError
from ._runtime import NEEDS_WSL, UNSAFE_IN_PATH, PrivateFolder, Runtime, is_windows

CHANNEL = "conda-forge"
CORE_PACKAGES = ("python 3.12.*", "r-base 4.5.*", "rpy2 >=3.6", "numpy", "r-glmnet")
_NETWORK_CURE = (
    "Check the network, and run `pyrulefit install-r` again. Behind a proxy, set HTTPS_PROXY to "
    "its address. If a certificate is not trusted, set SSL_CERT_FILE to a PEM file of your "
    "institution's certificates. Where conda-forge is out of reach, give --channel a mirror or a "
    "folder of packages."
)


def install_runtime(
    packages: Iterable[str] = (),
    *,
    rebuild: bool = False,
    channel: str | None = None,
    say: Callable[[str], None] = print,
) -> Runtime:
    """Make sure that the private runtime exists, with `packages` and all earlier additions.

    Nothing is downloaded when everything is there, unless `rebuild` asks for a new start.
    `channel` is a mirror's address or a folder to use in place of conda-forge.
    """
    if is_windows():
        raise RInstallError(NEEDS_WSL)
    folder = PrivateFolder.current()
    _check_location(folder.root)
    asked = [_parse(package) for package in packages]
    folder.root.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder.root / "r-runtime.lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        say("Waiting for another installation to finish.")
        lock.acquire()
    try:
        _bring_up_to_date(folder, asked, rebuild, channel or CHANNEL, say)
    finally:
        lock.release()
    return folder.runtime


def _check_location(root: Path) -> None:
    if odd := UNSAFE_IN_PATH.search(str(root)):
        raise RInstallError(
            f"R cannot run from {root}, because of the {odd.group()!r} in that path. "
            "Set PYRULEFIT_R_DIR to another folder, and keep it set when you fit."
        )


def _bring_up_to_date(
    folder: PrivateFolder,
    asked: list[rattler.MatchSpec],
    rebuild: bool,
    channel: str,
    say: Callable[[str], None],
) -> None:
    # Kept outside the prefix, so that additions survive a rebuild.
    additions_file = folder.root / "r-additions.txt"
    earlier = additions_file.read_text().splitlines() if additions_file.exists() else []
    additions = {str(spec.name): spec for spec in [*map(_parse, earlier), *asked]}
    specs = [*map(_parse, CORE_PACKAGES), *additions.values()]
    installed = _installed(folder.prefix) if folder.is_ready() and not rebuild else []
    missing = [spec for spec in specs if not any(spec.matches(record) for record in installed)]
    if missing:
        say(f"Installing {', '.join(map(str, missing))}")
        try:
            asyncio.run(_install(folder, channel, specs, installed))
        finally:
            # rattler's threads still use Python just after they deliver a result, and crash it
            # if it is exiting by then. pyo3-async-runtimes gives no way to join them.
            time.sleep(0.25)
    draft = additions_file.with_suffix(".new")
    draft.write_text("".join(f"{spec}\n" for spec in additions.values()))
    os.replace(draft, additions_file)


def _parse(package: str) -> rattler.MatchSpec:
    try:
        return rattler.MatchSpec(package)
    except exceptions.InvalidMatchSpecError as error:
        raise RInstallError(
            f"{package!r} does not name a conda-forge package, as r-pre does: {error}"
        ) from None


def _installed(prefix: Path) -> list[rattler.PrefixRecord]:
    return [rattler.PrefixRecord.from_path(path) for path in prefix.glob("conda-meta/*.json")]


async def _install(
    folder: PrivateFolder,
    channel: str,
    specs: list[rattler.MatchSpec],
    installed: list[rattler.PrefixRecord],
) -> None:
    try:
        records = await rattler.solve(
            [await source_of(channel)],
            specs,
            locked_packages=installed,
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        if not installed:
            folder.ready_marker.unlink(missing_ok=True)
            shutil.rmtree(folder.prefix, ignore_errors=True)
        elif not {record.url for record in installed} <= {record.url for record in records}:
            # Pure additions leave the runtime usable throughout. Replacements do not.
            folder.ready_marker.unlink()
        await rattler.install(records, folder.prefix, show_progress=os.isatty(2))
    except exceptions.SolverError as error:
        raise RInstallError(
            f"The channel cannot supply these packages: {str(error).strip()}\n"
            "R packages are named there in lower case after 'r-', as in r-glmnet."
        ) from None
    except (exceptions.InvalidChannelError, exceptions.InvalidUrlError) as error:
        raise RInstallError(f"--channel is not a valid address: {error}") from None
    except exceptions.GatewayError as error:
        raise RInstallError(f"The channel could not be read: {error}\n{_NETWORK_CURE}") from None
    except (exceptions.InstallerError, exceptions.IoError) as error:
        raise RInstallError(
            f"The installation failed: {error}\n"
            f"If a file could not be written, free some disk space. {_NETWORK_CURE}"
        ) from None
    folder.ready_marker.touch()
