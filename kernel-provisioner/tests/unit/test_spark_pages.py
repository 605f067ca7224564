"""The server of Spark's UI, with a stand-in for the JVM."""

import http.client
import socket
from unittest.mock import MagicMock, Mock

import pytest
from jupyterlab_tether.agent.engines.spark import pages

PAGE = b'<a href="/proxy/app_1/jobs">'
ANSWER = (
    b"HTTP/1.1 302 Found\r\nLocation: /proxy/app_1/jobs\r\nContent-Type: text/html\r\n"
    b"Content-Length: %d\r\n\r\n%s" % (len(PAGE), PAGE)
)


@pytest.fixture
def jvm(tmp_path):
    """As on YARN, where the pages are made for the ResourceManager's proxy."""
    jvm, context = MagicMock(), MagicMock()
    jvm.System.getProperty.return_value = "/proxy/app_1"
    jvm.org.sparkproject.jetty.util.BufferUtil.toArray.return_value = ANSWER
    context.ui().isEmpty.return_value = False
    hosts = Mock(_1=lambda: "x.AmIpFilter.param.PROXY_HOSTS", _2=lambda: "127.0.0.1,other")
    context.ui().get().conf().getAll.return_value = [hosts]
    pages.serve({"home": tmp_path}, jvm, context)
    return jvm


def post(folder):
    connection = http.client.HTTPConnection("localhost")
    with socket.socket(socket.AF_UNIX) as connection.sock:
        connection.sock.connect(str(folder / "web"))
        connection.request("POST", "/kill/?id=1", b"body", {"X-Forwarded-Context": "/tether/k"})
        response = connection.getresponse()
        return response.status, response.getheader("Location"), response.read()


def test_a_request_seems_to_come_from_the_proxy_and_links_lead_through_jupyter(jvm, tmp_path):
    assert post(tmp_path) == (302, "/tether/k/jobs", b'<a href="/tether/k/jobs">')
    [sent] = jvm.java.nio.ByteBuffer.wrap.call_args.args
    assert sent.startswith(b"POST /kill/?id=1 HTTP/1.0\r\n") and sent.endswith(b"\r\n\r\nbody")
    assert b"x-forwarded-for: 127.0.0.1\r\n" in sent and b"accept-encoding" not in sent


def test_an_error_in_the_jvm_is_a_bad_gateway(jvm, tmp_path):
    jvm.java.nio.ByteBuffer.wrap.side_effect = RuntimeError("gone")
    assert post(tmp_path) == (502, None, b"gone")
