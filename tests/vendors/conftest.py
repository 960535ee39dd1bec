"""These tests share the fixtures of the end-to-end tests."""

from tests.e2e.conftest import corpus, require_program

__all__ = ["corpus", "require_program"]
