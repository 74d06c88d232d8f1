"""A merged student or concept keeps its row and points at another, so that the merge can be undone."""

from sqlite_utils import Database


def survivors(db: Database, table: str, course: str) -> dict[str, str]:
    """Each key of the table, and the key that stands for it now."""
    pointers = dict(db.execute(f"SELECT key, merged_into FROM {table} WHERE course = ?", [course]))

    def follow(key: str) -> str:
        while pointers[key]:
            key = pointers[key]
        return key

    return {key: follow(key) for key in pointers}
