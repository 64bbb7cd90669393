from native_stub import COMMAND, STUB, stub


def test_the_stub_matches_the_rust_source():
    assert STUB.read_text() == stub(), f"{STUB.name} is stale. To regenerate it, run: {COMMAND}"
