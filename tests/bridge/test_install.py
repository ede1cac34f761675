"""`pyrulefit install-r`, with the real installer and a local channel of tiny packages."""

import hashlib
import io
import json
import platform
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
import rattler
from click.testing import CliRunner

import r_bridge
from pyrulefit._cli import main
from r_bridge import _build, _install

PACKAGES = {
    ("base", "1"): ["bin/python", "lib/R/bin/Rscript"],
    ("r-a", "1"): ["a1"],
    ("r-a", "2"): ["a2"],
    ("r-b", "1"): ["b"],
}


def build_package(folder, name, version, paths):
    index = {"name": name, "version": version, "build": "0", "build_number": 0, "depends": []}
    index["subdir"] = "noarch"
    listing = [{"_path": path, "path_type": "hardlink"} for path in paths]
    files = dict.fromkeys(paths, "") | {
        "info/index.json": json.dumps(index),
        "info/paths.json": json.dumps({"paths_version": 1, "paths": listing}),
    }
    archive = folder / f"{name}-{version}-0.tar.bz2"
    with tarfile.open(archive, "w:bz2") as tar:
        for path, text in files.items():
            entry = tarfile.TarInfo(path)
            entry.size = len(text)
            tar.addfile(entry, io.BytesIO(text.encode()))
    return archive.name, index | {"sha256": hashlib.sha256(archive.read_bytes()).hexdigest()}


@pytest.fixture(autouse=True)
def builds(monkeypatch):
    """The runtimes for which the sampler was asked for. These tiny ones could not compile it."""
    runtimes = []
    monkeypatch.setattr(_build, "sampler_library", runtimes.append)
    return runtimes


@pytest.fixture(autouse=True)
def prefix(monkeypatch, tmp_path):
    folder = tmp_path / "channel" / "noarch"
    folder.mkdir(parents=True)
    records = dict(build_package(folder, *key, paths) for key, paths in PACKAGES.items())
    (folder / "repodata.json").write_text(json.dumps({"packages": records}))
    monkeypatch.setattr(_install, "CHANNEL", folder.parent.as_uri())
    # The pause guards an interpreter that is about to exit, which this one is not.
    monkeypatch.setattr(_install, "time", SimpleNamespace(sleep=lambda _: None))
    monkeypatch.setattr(_install, "CORE_PACKAGES", ("base",))
    monkeypatch.setenv("RATTLER_CACHE_DIR", str(tmp_path / "downloads"))
    monkeypatch.setenv("PYRULEFIT_R_DIR", str(tmp_path / "runtime"))
    monkeypatch.setenv("PYRULEFIT_R", "private")
    return tmp_path / "runtime" / "r-runtime"


def install(*options):
    return CliRunner().invoke(main, ["install-r", *options])


def install_until_ctrl_c(monkeypatch, *options):
    real_install = rattler.install

    async def interrupted(*arguments, **keywords):
        await real_install(*arguments, **keywords)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(rattler, "install", interrupted)
        assert install(*options).exit_code == 1


def test_a_second_run_needs_no_channel(monkeypatch, prefix):
    assert "Installing" in install("--with", "r-a").output
    monkeypatch.delattr(rattler, "solve")
    assert install("--with", "r-a").output == f"R is ready in {prefix / 'lib' / 'R'}\n"


def test_additions_are_remembered_even_by_a_rebuild(prefix):
    install("--with", "r-a 1.*")
    install("--with", "r-b")
    (prefix / "b").unlink()
    assert install("--rebuild").exit_code == 0
    assert {path.name for path in prefix.glob("[ab][12]")} == {"a1"}
    assert (prefix / "b").exists()


@pytest.mark.parametrize("package", ["r-typo", "r-pre[["])
def test_a_wrong_name_harms_nothing_and_is_not_remembered(package):
    install()
    result = install("--with", package)
    assert result.exit_code == 1
    assert package in result.output
    assert r_bridge.find_runtime().kind == "private"
    assert install("--rebuild").exit_code == 0


def test_an_interrupted_installation_is_never_used_and_can_be_run_again(monkeypatch):
    install_until_ctrl_c(monkeypatch)
    with pytest.raises(r_bridge.RNotFoundError, match="install-r"):
        r_bridge.find_runtime()
    assert install().exit_code == 0
    assert r_bridge.find_runtime().kind == "private"


def test_only_an_interrupted_replacement_takes_the_runtime_out_of_use(monkeypatch, prefix):
    install("--with", "r-a 1.*")
    install_until_ctrl_c(monkeypatch, "--with", "r-b")
    assert r_bridge.find_runtime().kind == "private"
    install_until_ctrl_c(monkeypatch, "--with", "r-a 2.*")
    with pytest.raises(r_bridge.RNotFoundError):
        r_bridge.find_runtime()
    assert install().exit_code == 0
    assert (prefix / "a1").exists()


def test_a_folder_that_r_cannot_run_from_is_refused_before_any_download(monkeypatch, tmp_path):
    monkeypatch.setenv("PYRULEFIT_R_DIR", str(tmp_path / "my cache"))
    result = install()
    assert result.exit_code == 1
    assert "PYRULEFIT_R_DIR" in result.output
    assert not (tmp_path / "my cache").exists()


def test_concurrent_installations_lose_nothing(prefix):
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(_install.install_runtime, [["r-a"], ["r-b"]]))
    assert (prefix / "a2").exists()
    assert (prefix / "b").exists()


@pytest.fixture
def mirror(monkeypatch, tmp_path):
    """The only source of packages, since the default channel is now empty."""
    monkeypatch.setattr(_install, "CHANNEL", (tmp_path / "nowhere").as_uri())
    return (tmp_path / "channel").rename(tmp_path / "our packages")


def test_a_mirror_replaces_the_default_channel(mirror, prefix):
    assert "give --channel a mirror" in install().output
    handler = partial(SimpleHTTPRequestHandler, directory=mirror)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        result = install("--channel", f"http://127.0.0.1:{server.server_port}", "--with", "r-a")
        server.shutdown()
    assert result.exit_code == 0, result.output
    assert (prefix / "a2").exists()


@pytest.mark.parametrize("has_proxy", [True, False])
def test_a_refusing_proxy_or_failed_handshake_names_the_settings(monkeypatch, has_proxy):
    class Refusing(BaseHTTPRequestHandler):
        """Speaks no TLS, and refuses to be a proxy."""

        timeout = 0.2

    with ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as server:
        address = f"127.0.0.1:{server.server_port}"
        for name in ("HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
            monkeypatch.delenv(name.lower(), raising=False)
        if has_proxy:
            monkeypatch.setenv("HTTPS_PROXY", f"http://{address}")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        result = install("--channel", f"https://{address}")
        server.shutdown()
    assert result.exit_code == 1
    assert ("tunnel" in result.output) == has_proxy
    assert "HTTPS_PROXY" in result.output
    assert "SSL_CERT_FILE" in result.output
    assert "disk space" not in result.output


@pytest.mark.parametrize("has_index", [True, False])
def test_a_folder_of_packages_is_a_channel(monkeypatch, mirror, prefix, has_index):
    if not has_index:
        (mirror / "noarch" / "repodata.json").unlink()
    before = set(mirror.rglob("*"))
    monkeypatch.chdir(mirror.parent)
    assert install("--channel", mirror.name, "--with", "r-a").exit_code == 0
    assert install("--channel", mirror.name, "--with", "r-b").exit_code == 0
    assert {path.name for path in prefix.glob("[ab]*")} == {"a2", "b", "bin"}
    assert r_bridge.find_runtime().kind == "private"
    assert set(mirror.rglob("*")) == before


def test_a_folder_that_cannot_serve_is_named(mirror):
    assert f"no packages in {mirror}s" in install("--channel", f"{mirror}s").output
    (mirror / "noarch" / "r-b-1-0.tar.bz2").write_text("cut")
    result = install("--channel", str(mirror / "noarch"))
    assert "r-b-1-0.tar.bz2 is not a whole package" in result.output


@pytest.mark.parametrize("command", ["install-r", "doctor"])
def test_windows_is_sent_to_wsl_at_once(monkeypatch, prefix, command):
    monkeypatch.setattr(platform, "system", lambda: "Windows")
    result = CliRunner().invoke(main, [command])
    assert result.exit_code == 1
    assert "WSL" in result.output
    assert "saved model" in result.output
    assert not prefix.parent.exists()


def test_the_sampler_is_built_for_the_new_runtime(builds):
    assert install().exit_code == 0
    assert builds == [r_bridge.find_runtime()]
