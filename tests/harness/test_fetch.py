"""`data fetch`, against a server on loopback."""

import hashlib
import io
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from rich.console import Console

import biobench
from biobench.exchange import archives


class Files(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.lstrip("/")
        self.server.asked.append(name)
        if name not in self.server.files:
            return self.send_error(404)
        content = self.server.files[name]
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if name in self.server.cut else content)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, scratch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("BIOBENCH_DATA", str(scratch / "data"))
    with ThreadingHTTPServer(("127.0.0.1", 0), Files) as running:
        running.files, running.cut, running.asked = {}, set(), []
        running.url = f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        yield running
        running.shutdown()


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def zipped_folder(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return zipped({str(path.relative_to(folder.parent)): path.read_bytes() for path in files})


def tarred(members, links=()):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
        for name in links:
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.SYMTYPE, ".."
            archive.addfile(link)
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return content.getvalue()


@pytest.fixture
def offer(server, install):
    def offer(name, content, pinned=None):
        server.files[name] = content
        sha256 = hashlib.sha256(pinned or content).hexdigest()
        file = f"biobench.RemoteFile('{name}', '{server.url}/{name}', '{sha256}')"
        install(f"""
            @biobench.hookimpl
            def biobench_components():
                download = biobench.Download("Be kind.", ({file},))
                reader = "biobench_protocols.datasets.folders:read"
                yield biobench.Component("dataset", "mine", reader, download=download)
        """)

    return offer


def test_the_real_london_set_arrives_after_a_broken_transfer(cli, server, shared, scratch):
    for path in (shared / "data/london").iterdir():
        name = f"{path.name}.zip" if path.is_dir() else path.name
        server.files[name] = zipped_folder(path) if path.is_dir() else path.read_bytes()
    server.cut.add("neutral_left_3quarter.zip")
    output = cli("data", "fetch", "london", "--mirror", server.url)
    assert (output.status, "CC BY 4.0" in output.err) == (1, True)
    assert "could not download" in output.errors[0]
    assert not (scratch / "data/london").exists()

    server.cut.clear()
    for _ in range(2):
        assert cli("data", "fetch", "london", "--mirror", server.url).status == 0
    assert len(server.asked) == len(set(server.asked)) + 1  # only the broken one came twice
    assert [path.name for path in (scratch / "data").iterdir()] == ["london"]
    assert len(list(scratch.glob("data/london/*/*.jpg"))) == 408


def test_the_real_lfwcrop_is_checked_by_its_fingerprint(cli, server, shared, scratch):
    faces = {path.name: path.read_bytes() for path in shared.glob("data/lfwcrop/faces/*.ppm")}
    edited = faces | {"Aaron_Peirsol_0001.ppm": faces["Aaron_Peirsol_0002.ppm"]}
    server.files["lfwcrop_color.zip"] = zipped(edited)
    refused = cli("data", "fetch", "lfwcrop", "bad", "--mirror", server.url)
    assert "not the published lfwcrop" in refused.errors[0]
    assert not (scratch / "bad").exists()
    server.files["lfwcrop_color.zip"] = zipped(faces)
    assert biobench.fetch_data("lfwcrop", "good", mirror=server.url) == scratch / "good"


def test_lfws_pins_hold_for_the_real_list_and_refuse_another_archive(cli, server, shared):
    server.files = {"pairs.txt": (shared / "data/lfw/pairs.txt").read_bytes(), "lfw.tgz": b"other"}
    assert (
        "lfw.tgz: its checksum is wrong" in cli("data", "fetch", "lfw", "--mirror", server.url).err
    )


def test_links_are_never_made(offer, scratch):
    offer("a.tgz", tarred({"up/1.png": b"1", "b/1.png": b"2"}, links=["up"]))
    (folder := scratch / "empty").mkdir()
    (scratch / "link").symlink_to(folder)
    biobench.fetch_data("mine", "link")
    assert not (folder / "up").is_symlink()
    assert sorted(scratch.rglob("1.png")) == [folder / "b/1.png", folder / "up/1.png"]


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize(
    "name", ["../../../x.png", "a/../../x.png", "..\\x.png", "C:x.png", "{}/x.png"]
)
def test_a_member_outside_the_folder_is_refused(cli, offer, scratch, pack, name):
    offer("a.zip" if pack is zipped else "a.tgz", pack({name.format(scratch): b"1"}))
    assert "leads out of its folder" in cli("data", "fetch", "mine").errors[0]
    assert not list(scratch.rglob("*x.png"))


def test_other_failures_name_their_cause_and_lose_nothing(cli, offer, server, scratch, monkeypatch):
    offer("a.zip", b"<html>Please log in</html>")
    assert "a.zip is damaged" in cli("data", "fetch", "mine").errors[0]
    server.files.clear()
    assert "404" in cli("data", "fetch", "mine").errors[0]
    offer("a.zip", zipped({"a/1.png": b"1" * 100}))
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 99)
    assert "unpacks to more than" in cli("data", "fetch", "mine").errors[0]
    (scratch / "thesis").mkdir()
    (scratch / "thesis/draft.txt").touch()
    assert "holds something else" in cli("data", "fetch", "mine", "thesis").errors[0]
    assert (scratch / "thesis/draft.txt").exists()
    assert "these have: lfw, lfwcrop, london" in cli("data", "fetch", "fam").errors[0]


@pytest.mark.parametrize("body", [b"", b"<!DOCTYPE html><title>Sign in</title>", b"damaged"])
def test_weights_without_a_checksum_are_kept_only_if_they_can_be_read(server, monkeypatch, body):
    def check(path):
        if path.read_bytes() != b"weights":
            raise biobench.InputError("these are no weights")

    monkeypatch.setenv("BIOBENCH_MODELS", "models")
    server.files["w"] = body
    with pytest.raises(biobench.InputError, match=r"empty file|a page in place|no weights"):
        biobench.fetch_weights("w.pth", f"{server.url}/w", None, check)
    assert not list(biobench.models_folder().iterdir())
    server.files["w"] = b"weights"
    (biobench.models_folder() / "w.pth").touch()
    assert (
        biobench.fetch_weights("w.pth", f"{server.url}/w", None, check).read_bytes() == b"weights"
    )


def test_an_empty_answer_is_an_error_and_the_next_try_starts_again(server, scratch):
    file = biobench.RemoteFile("info.csv", f"{server.url}/info.csv")
    server.files["info.csv"] = b""
    with pytest.raises(OSError, match="the server sent an empty file"):
        archives.downloaded(file, None, scratch / "staging", Console(quiet=True))
    server.files["info.csv"] = b"a,b"
    found = archives.downloaded(file, None, scratch / "staging", Console(quiet=True))
    assert found.read_bytes() == b"a,b"
