import errno

from numba.core import caching

from ktmodels.models.compiled import compiled


def doubled(number):
    return 2 * number


def test_a_loop_runs_when_its_cache_meets_a_full_disk(monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(caching.IndexDataCacheFile, "save", refuse)
    assert compiled()(doubled)(4) == 8


def test_a_loop_runs_where_no_folder_can_be_written(monkeypatch):
    monkeypatch.setattr(caching.CacheImpl, "_locator_classes", [])
    assert compiled()(doubled)(4) == 8
