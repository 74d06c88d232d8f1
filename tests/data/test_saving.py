import os
import stat

import pytest

from ktmodels.data.saving import save_files
from tests.store.folders import bound_by_permissions, every_byte, room_for


def test_no_file_is_replaced_unless_all_were_written(tmp_path):
    sheets, key = tmp_path / "sheets.html", tmp_path / "key.html"
    save_files({sheets: b"old sheets", key: b"old key"})
    with room_for(100), pytest.raises(OSError, match=r"key\.html"):
        save_files({sheets: b"new sheets", key: bytes(101)})
    assert every_byte(tmp_path) == {sheets: b"old sheets", key: b"old key"}


@pytest.mark.skipif(os.name != "posix", reason="it needs links, pipes and permissions")
def test_a_link_a_pipe_and_permissions_stay_as_they_are(tmp_path):
    file, link, pipe = (tmp_path / name for name in ("file", "link", "pipe"))
    file.touch(0o600)
    link.symlink_to(file)
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as end:
        save_files({link: b"new", pipe: b"piped"})
        assert end.read() == b"piped"
    assert (link.is_symlink(), file.read_bytes(), stat.S_IMODE(file.stat().st_mode)) == (True, b"new", 0o600)


def test_a_protected_file_is_not_replaced(tmp_path):
    (file := tmp_path / "file").touch(0o400)
    with pytest.raises(PermissionError):
        bound_by_permissions(lambda: save_files({file: b"new"}))
    assert every_byte(tmp_path) == {file: b""}


def test_what_a_killed_process_left_goes_at_a_later_save(tmp_path):
    old, fresh = tmp_path / ".masterylens-draft-1", tmp_path / ".masterylens-draft-2"
    for draft in (old, fresh):
        draft.touch()
    os.utime(old, (0, 0))
    save_files({tmp_path / "file": b""})
    assert set(tmp_path.iterdir()) == {fresh, tmp_path / "file"}
