import os
import shutil
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from engine.corpus import get_catalogue, read_corpus
from engine.corpus.sources import download
from engine.errors import UserError

TEXT = "The café by the river was closed, so we waited for the ferry in the rain.\n\n"
BOOK = (
    "*** START OF THE PROJECT GUTENBERG EBOOK X ***\r\n\r\n"
    f"{TEXT}*** END OF THE PROJECT GUTENBERG EBOOK X ***\r\n"
).encode()
EMMA = "/1/5/158/158-0.txt"


class Handler(BaseHTTPRequestHandler):
    """Serves a path's responses in order and repeats the last: a status, a body or a function."""

    def do_GET(self):
        self.server.requested_paths.append(self.path)
        responses = self.server.responses.get(self.path, [404])
        response = responses.pop(0) if len(responses) > 1 else responses[0]
        if isinstance(response, int):
            self.send_error(response)
        elif isinstance(response, bytes):
            self.send(response, len(response))
        else:
            response(self)

    def send(self, body, length):
        self.send_response(200)
        self.send_header("Content-Length", str(length))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def disable_backoff(monkeypatch):
    monkeypatch.setattr(download, "RETRY", download.RETRY.new(backoff_factor=0))


@pytest.fixture
def server(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.responses, server.requested_paths, server.shutdown_event = {}, [], threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("TEXTGEN_GUTENBERG_MIRROR", f"http://127.0.0.1:{server.server_port}/")
        yield server
        server.shutdown_event.set()
        server.shutdown()


def needs_download(source):
    return next(
        entry.needs_download
        for group in get_catalogue()
        for entry in group.entries
        if entry.source == source
    )


def test_a_book_is_downloaded_once_with_progress(server):
    server.responses[EMMA] = [BOOK]
    calls = []
    result = read_corpus(["austen:158"], progress=calls.append)
    assert (result.corpus.name, result.corpus.built_in, result.text) == ("Emma", True, TEXT)
    assert ("Downloading", len(BOOK), len(BOOK)) in [
        (call.stage, call.done, call.total) for call in calls
    ]
    assert not needs_download("austen:158")
    assert read_corpus(["gutenberg:158"]).text == TEXT
    assert server.requested_paths == [EMMA]


def test_other_file_variants_are_tried(server, make_zip):
    server.responses["/0/7/7-8.zip"] = [make_zip({"7-8.txt": BOOK.decode().encode("latin-1")})]
    assert read_corpus(["gutenberg:7"]).text == TEXT


def test_status_503_is_retried_a_limited_number_of_times(server):
    server.responses = {EMMA: [503, 503, BOOK], "/0/7/7-0.txt": [503]}
    assert read_corpus(["austen:158"]).text == TEXT
    with pytest.raises(UserError, match="error 503"):
        read_corpus(["gutenberg:7"])
    assert len(server.requested_paths) == 6


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (404, "no plain text of book 158"),
        (403, "error 403"),
        (b"<!DOCTYPE html><p>Log in to this network" + b" " * 3000, "an error page"),
        (b"Too many requests", "an error page"),
        (BOOK[:80], "broke off"),
        (lambda handler: handler.send(BOOK, len(BOOK) + 1), "broke off"),
        (lambda handler: handler.send(bytes(1 << 15), 60_000_000), "limit of 50 MB"),
        (bytes(range(256)) * 10, "binary"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_failure_names_its_cause_and_caches_nothing(server, response, message):
    server.responses[EMMA] = [response]
    with pytest.raises(UserError, match=message):
        read_corpus(["austen:158"])
    assert needs_download("austen:158")


def test_unresponsive_mirror_times_out(server, monkeypatch):
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", 0.05)
    server.responses[EMMA] = [lambda handler: server.shutdown_event.wait()]
    with pytest.raises(UserError, match="did not answer in time"):
        read_corpus(["austen:158"])


def test_offline():
    with pytest.raises(UserError, match=r"Emma could not be downloaded .* offline"):
        read_corpus(["austen:158"])


def test_unwritable_cache_only_warns(server, home):
    home.write_text("a file where the folder should be")
    server.responses[EMMA] = [BOOK]
    assert "could not be cached" in read_corpus(["austen:158"]).report.advice[0]


@pytest.mark.parametrize(
    "truncated",
    [BOOK[:80], lambda handler: handler.send(BOOK[:80], len(BOOK))],
    ids=["end", "length"],
)
def test_truncated_transfer_is_retried_a_limited_number_of_times(server, truncated):
    server.responses = {EMMA: [truncated, truncated, BOOK], "/0/7/7-0.txt": [truncated]}
    assert read_corpus(["austen:158"]).text == TEXT
    with pytest.raises(UserError, match="broke off"):
        read_corpus(["gutenberg:7"])
    assert len(server.requested_paths) == 6


def test_generated_text_is_the_last_fallback(server, make_zip):
    server.responses = {"/0/7/7.zip": [make_zip({"7.png": "x"})], "/cache/epub/7/pg7.txt": [BOOK]}
    assert read_corpus(["gutenberg:7"]).text == TEXT


def test_book_is_selected_by_name_among_larger_members(server, make_zip):
    members = {"7/cover.png": bytes(9000), "7/notes.txt": "Notes. " * 900, "7/7-0.txt": BOOK}
    server.responses["/0/7/7-0.zip"] = [make_zip(members)]
    assert read_corpus(["gutenberg:7"]).text == TEXT


@pytest.mark.parametrize("fault", ["closed", "password", "misspelt"])
def test_proxy_error_omits_the_password(request, monkeypatch, fault):
    closed_address = address = os.environ["TEXTGEN_GUTENBERG_MIRROR"].removeprefix("http://")
    if fault == "password":
        server = request.getfixturevalue("server")
        server.responses[f"http://{closed_address}{EMMA}"] = [407]
        address = f"127.0.0.1:{server.server_port}"
    monkeypatch.setenv("TEXTGEN_GUTENBERG_MIRROR", f"http://{closed_address}")
    monkeypatch.setenv("http_proxy", f"http://me:secret@{address}{'x' * (fault == 'misspelt')}")
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.delenv("NO_PROXY", raising=False)
    with pytest.raises(UserError, match=r"the proxy.*HTTPS_PROXY") as raised:
        read_corpus(["austen:158"])
    assert "secret" not in str(raised.value)


def test_missing_ca_bundle_error_names_the_variable(monkeypatch, tmp_path):
    address = os.environ["TEXTGEN_GUTENBERG_MIRROR"].replace("http:", "https:")
    monkeypatch.setenv("TEXTGEN_GUTENBERG_MIRROR", address)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "gone.pem"))
    with pytest.raises(UserError, match="REQUESTS_CA_BUNDLE names is missing"):
        read_corpus(["austen:158"])


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
def test_untrusted_certificate_is_fixed_by_a_ca_bundle(server, monkeypatch, tmp_path):
    command = (
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem "
        "-subj /CN=mirror -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    server.get_request = lambda: (context.wrap_socket(server.socket.accept()[0], True), ("", 0))
    server.responses[EMMA] = [BOOK]
    monkeypatch.setenv("TEXTGEN_GUTENBERG_MIRROR", f"https://127.0.0.1:{server.server_port}")
    with pytest.raises(UserError, match=r"trusted certificate\. Set \w+_CA_BUNDLE"):
        read_corpus(["austen:158"])
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "cert.pem"))
    assert read_corpus(["austen:158"]).text == TEXT
