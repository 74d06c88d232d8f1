import runpy

from ktmodels.models.neural.loop_cache import renewed_with


def test_a_loops_name_follows_the_source_of_what_it_calls(tmp_path):
    def name_when_calling(body):
        path = tmp_path / "called.py"
        path.write_text(f"from numba import njit\n@njit\ndef called(): return {body}\n")
        return renewed_with(runpy.run_path(str(path))["called"])(lambda: None).__qualname__

    assert name_when_calling(1) == name_when_calling(1) != name_when_calling(2)
