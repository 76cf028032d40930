from tests.manual.pages import assert_runs_as_shown, blocks


def test_the_finding_in_a_store_is_as_shown(tmp_path):
    assert_runs_as_shown(blocks("README.md", "console")[0], tmp_path)
