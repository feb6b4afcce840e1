import pytest

from pcs_drug.data.provenance import Provenance


@pytest.fixture
def write(tmp_path):
    """Write text or bytes to a file, exactly as given."""

    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def noted():
    """Return the one decision of a frame that holds these words."""

    def noted(frame, words):
        [decision] = [each for each in Provenance.of(frame, "").decisions if words in each.choice]
        return decision

    return noted
