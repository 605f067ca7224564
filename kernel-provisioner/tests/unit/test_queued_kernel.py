"""The queue leans on a private part of jupyter_server. These fail if that part changes."""

from types import SimpleNamespace

from jupyter_client import KernelManager
from jupyter_server.services.kernels.connection.channels import ZMQChannelsWebsocketConnection
from jupyter_server.services.kernels.kernelmanager import ServerKernelManager
from jupyterlab_tether.queued_kernel import QueuedKernelState


def test_only_a_servers_manager_is_supported(monkeypatch):
    assert QueuedKernelState.is_supported(ServerKernelManager())
    assert not QueuedKernelState.is_supported(KernelManager())
    monkeypatch.delattr(ZMQChannelsWebsocketConnection, "_kernel_info_future")
    assert not QueuedKernelState.is_supported(ServerKernelManager())


def test_the_server_skips_its_handshake(monkeypatch):
    manager = ServerKernelManager()
    QueuedKernelState(manager).mark_busy()
    manager.execution_state = "starting"
    assert manager.execution_state == "busy"

    answers = []
    monkeypatch.setattr("jupyter_server.services.kernels.connection.channels._ensure_future", id)
    connection = SimpleNamespace(
        kernel_manager=manager, _finish_kernel_info=answers.append, _kernel_info_future=None
    )
    ZMQChannelsWebsocketConnection.request_kernel_info(connection)
    assert answers == [{}]
