import json
import os

from jupyterlab_tether.agent.transport.discovery import ServiceDiscovery

FIRST = {"addresses": ["127.0.0.1"], "port": 1, "certificate": "first"}
LATER = {**FIRST, "certificate": "later"}


def test_only_a_whole_file_of_the_users_own_is_believed(tmp_path, monkeypatch):
    file = tmp_path / "service.json"

    def found(text):
        file.write_text(text)
        return ServiceDiscovery({"endpoint": FIRST, "endpointFile": str(file)}).current()

    assert [found(text) for text in (json.dumps(LATER), "{", "{}", "[]")] == [LATER, *[FIRST] * 3]
    monkeypatch.setattr(os, "getuid", lambda: file.stat().st_uid + 1)
    assert found(json.dumps(LATER)) == FIRST
