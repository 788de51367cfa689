from tests.cli.conftest import empty_store, sales, store, working_folder

__all__ = ["empty_store", "sales", "store", "working_folder"]
