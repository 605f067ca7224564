from jupyterlab_tether.agent.daemon.gpu_usage import readings_in

TABLE = """0, GPU-aa11, NVIDIA A100, 87, 30720, 40960
1, GPU-bb22, NVIDIA A100, [N/A], [Insufficient Permissions], 40960
Unable to determine the device handle for GPU2
"""


def test_gpus_are_numbered_as_the_job_sees_them_by_index_or_by_uuid():
    first, second = readings_in(TABLE, ["GPU-bb", "0", "2", "MIG-cc"])
    assert (first["index"], first["use"], first["memory"]) == (0, None, None)
    assert (second["index"], second["use"], second["memory"]) == (1, 0.87, 30720)
