"""What `on` may hold."""

import pytest

import fastmr as mr


@pytest.mark.parametrize("key", [mr.count() + 1, mr.field("tags").split().explode().lower()])
def test_a_key_is_one_value_of_its_record(key):
    with pytest.raises(mr.JobError, match="on= cannot hold"):
        mr.join("posts.csv", "tags.csv", [(key, "tag")])
