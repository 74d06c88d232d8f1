"""Staff are known by their address wherever they left something. It changes everywhere at once."""

from sqlite_utils import Database

from ktmodels.store.workspace import new_key

# They hold an address alone, after a role, or in brackets after a name.
STAFF_COLUMNS = ("email", "granted_by", "author", "person", "reviewer", "undone_by")


def change_address(db: Database, old: str, new: str, key: str | None = None) -> None:
    """Give `new` the roles of the `old` address, its account, and all that was written under it."""
    places = [
        (table.name, column.name)
        for table in db.tables
        for column in table.columns
        if column.name in STAFF_COLUMNS
    ]
    for table, column in [*places, ("preferences", "name")]:
        for (text,) in db.execute(
            f"SELECT DISTINCT {column} FROM {table} WHERE instr({column}, ?)", [old]
        ).fetchall():
            if text == old or text.endswith((f" {old}", f" ({old})")):
                start, _, end = text.rpartition(old)
                sql = f"UPDATE OR REPLACE {table} SET {column} = ? WHERE {column} = ?"
                db.execute(sql, [start + new + end, text])
    # An undo compares the reviewer of a level with its own record of them.
    sql = "UPDATE actions SET changes = replace(changes, :old, :new) WHERE instr(changes, :old)"
    db.execute(sql, {"old": f' ({old})"', "new": f' ({new})"'})
    db.table("address_changes").insert({"key": key or new_key(), "old": old, "new": new})


def repeat_address_changes(db: Database, backup: Database) -> None:
    """Make the changes in a `backup` that were made since, so that nobody's work goes to an address's next holder."""
    known = {key for (key,) in backup.execute("SELECT key FROM address_changes")}
    for key, old, new in db.execute("SELECT key, old, new FROM address_changes ORDER BY rowid").fetchall():
        if key not in known:
            change_address(backup, old, new, key)
