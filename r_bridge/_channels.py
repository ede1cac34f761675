"""Where the installer finds packages: conda-forge, a mirror of it, or a folder."""

from pathlib import Path

import rattler

from ._errors import RInstallError

_ARCHIVES = ("*.conda", "*.tar.bz2")


class _LooseFiles:
    """Package files as a source for the solver, which needs no index to be written beside them."""

    def __init__(self, records: list[rattler.RepoDataRecord]) -> None:
        self._records = records

    async def fetch_package_records(
        self, platform: rattler.Subdir, name: rattler.PackageName
    ) -> list[rattler.RepoDataRecord]:
        return [r for r in self._records if r.subdir == str(platform) and r.name == name]

    def package_names(self, platform: rattler.Subdir) -> list[str]:
        return [r.name.normalized for r in self._records if r.subdir == str(platform)]


async def source_of(channel: str) -> str | rattler.RepoDataSource:
    """The solver's source for an address, a channel's folder, or a folder of package files."""
    if channel == "conda-forge" or "://" in channel:
        return channel
    # Any other word would be looked up as a public channel, which a mistyped folder must not be.
    folder = Path(channel).expanduser().absolute()
    if (folder / "noarch" / "repodata.json").exists():
        return folder.as_uri()
    files = sorted(file for pattern in _ARCHIVES for file in folder.rglob(pattern))
    if not files:
        raise RInstallError(
            f"There are no packages in {folder}. Give --channel a folder of .conda or .tar.bz2 "
            "files, or the full address of a mirror of conda-forge."
        )
    return _LooseFiles([await _record(file) for file in files])


async def _record(file: Path) -> rattler.RepoDataRecord:
    try:
        return await rattler.RepoDataRecord.from_package_archive(file)
    # rattler's errors share no base class.
    except Exception as error:
        raise RInstallError(f"{file} is not a whole package ({error}). Copy it again.") from None
