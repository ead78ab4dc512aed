"""A damaged cache of compiled code."""

import pytest

from helpers.dynamics import compiler


def scaled(x):
    return 1234.5 * x


def call():
    """As a new process would: the answer, and whether it came from the cache."""
    compiled = compiler.kernel(scaled)
    return compiled(2.0), bool(compiled.stats.cache_hits)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: b"",
        lambda whole: whole[: len(whole) // 2],
        lambda whole: bytes(len(whole)),
        lambda whole: whole[:200] + bytes([whole[200] ^ 1]) + whole[201:],
    ],
    ids=["empty", "cut short", "zeroed", "one bit"],
)
def test_a_damaged_file_is_compiled_again_and_mended(tmp_path, monkeypatch, suffix, damage):
    monkeypatch.setattr(compiler, "_CACHE", tmp_path)
    assert [call(), call()] == [(2469, False), (2469, True)]
    (path,) = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(damage(path.read_bytes()))
    assert [call(), call()] == [(2469, False), (2469, True)]
