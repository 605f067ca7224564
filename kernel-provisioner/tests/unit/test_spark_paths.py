import pytest
from jupyterlab_tether.agent.engines.spark.paths import relative_path_in


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM csv.`data`",
        "select 'it''s' from t join Parquet . `data` on true",
        "CREATE TABLE t USING csv OPTIONS (path 'data')",
        "CREATE TABLE t USING csv OPTIONS(header 'true', 'path' = \"data\")",
        "CREATE TABLE t (a INT) /* soon */ LOCATION 'data'",
        "INSERT OVERWRITE DIRECTORY 'data' USING csv SELECT 1",
    ],
)
def test_a_relative_path_is_found(query):
    assert relative_path_in(query) == "data"


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM csv.`/data` JOIN json.`s3a://bucket/data`",
        "SELECT count_if(path = 'index.html'), path = 'a' FROM logs",
        "SELECT json.`user id` FROM t",
        "SELECT concat('Unknown location ', id, 'x') FROM t",
        "SELECT 1 -- was FROM csv.`old.csv`",
        "SELECT * FROM t WHERE location = 'here' OR directory IN ('a')",
    ],
)
def test_other_text_is_no_path(query):
    assert relative_path_in(query) is None
