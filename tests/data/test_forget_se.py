import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from ktmodels.data import forget_se
from ktmodels.errors import UserError

FILE = b"\xef\xbb\xbfuser_id,qid,sequence_id,log_id,correct\n1,2,1,4184209,1\n1,3,10,4184285,0.6\n"


@pytest.fixture
def serve(monkeypatch):
    """Gives a loopback address that answers with the given content."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    reply = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(reply["status"])
            self.end_headers()
            self.wfile.write(reply["content"])

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()

        def address(content, status=200):
            reply.update(content=content, status=status)
            return f"http://127.0.0.1:{server.server_port}/forget_se.csv"

        yield address
        server.shutdown()
        thread.join()


def test_the_download_has_concept_names_and_credit(serve, monkeypatch):
    monkeypatch.setattr(forget_se, "SHA256", hashlib.sha256(FILE).hexdigest())
    reading = forget_se.download(serve(FILE))
    assert list(reading.answers["correct"]) == [1, 0]
    assert list(reading.questions["concepts"]) == ["Git", "Intellectual Property"]
    assert "CC BY 4.0" in reading.notes[0]


def test_the_published_file_matches_the_pinned_hash(serve, public_data):
    reading = forget_se.download(serve((public_data / "forget-se/original/forget_se.csv").read_bytes()))
    assert (len(reading.answers), reading.answers["student"].nunique()) == (10_873, 186)
    assert set(reading.concepts["concept"]) == set(forget_se.CONCEPTS)


def test_another_file_is_refused(serve):
    with pytest.raises(UserError, match="checksum differs"):
        forget_se.download(serve(FILE))


def test_a_failed_download_says_where_else_to_get_it(serve):
    with pytest.raises(UserError, match=r"could not be downloaded \(Not Found\).*github.com"):
        forget_se.download(serve(b"", status=404))
