"""The catalogue's tables. A released migration never changes: add another."""

from sqlite_utils import Database, Migrations

migrations = Migrations("masterylens")

_IN_COURSE = "course TEXT NOT NULL REFERENCES courses ON DELETE CASCADE"
_KEYED = f"key TEXT PRIMARY KEY, {_IN_COURSE}"
_TEXT = "TEXT NOT NULL DEFAULT ''"


@migrations()
def m001_courses_graph_runs_and_jobs(db: Database) -> None:
    for table in (
        "milestones (name TEXT PRIMARY KEY)",
        """courses (
            key TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE, simulated INTEGER NOT NULL, credit TEXT NOT NULL,
            revision INTEGER NOT NULL DEFAULT 0, data_version TEXT NOT NULL DEFAULT '',
            graph_version TEXT NOT NULL DEFAULT '', proposals_version TEXT NOT NULL DEFAULT '',
            published_run TEXT, created TEXT NOT NULL)""",
        f"preferences ({_IN_COURSE}, name TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (course, name))",
        f"""actions (
            {_KEYED}, area TEXT NOT NULL, person TEXT NOT NULL, summary TEXT NOT NULL, changes TEXT NOT NULL,
            created TEXT NOT NULL, undone_by TEXT, undone TEXT)""",
        f"""imports (
            {_KEYED}, file TEXT NOT NULL, digest TEXT NOT NULL, overlaps INTEGER NOT NULL)""",
        f"""students (
            {_KEYED}, student TEXT NOT NULL, name {_TEXT}, class {_TEXT}, firm INTEGER NOT NULL DEFAULT 0,
            merged_into {_TEXT}, UNIQUE (course, student))""",
        f"""concepts (
            {_KEYED}, concept TEXT NOT NULL, domain {_TEXT}, description {_TEXT},
            firm INTEGER NOT NULL DEFAULT 0, merged_into {_TEXT}, UNIQUE (course, concept))""",
        f"former_names ({_KEYED}, name TEXT NOT NULL, concept TEXT NOT NULL)",
        f"""questions (
            {_KEYED}, question TEXT NOT NULL, text {_TEXT}, tags {_TEXT}, firm INTEGER NOT NULL DEFAULT 0,
            UNIQUE (course, question))""",
        f"""edges (
            {_KEYED}, source TEXT NOT NULL REFERENCES concepts, target TEXT NOT NULL REFERENCES concepts,
            kind TEXT NOT NULL, given TEXT NOT NULL, origin TEXT NOT NULL, model {_TEXT}, confidence REAL,
            reason {_TEXT})""",
        f"""decisions (
            {_IN_COURSE}, action TEXT NOT NULL REFERENCES actions, edge TEXT NOT NULL REFERENCES edges,
            verdict TEXT NOT NULL, note TEXT NOT NULL)""",
        f"""ratings (
            {_IN_COURSE}, model TEXT NOT NULL, reviewer TEXT NOT NULL, rationality INTEGER NOT NULL,
            consistency INTEGER NOT NULL, created TEXT NOT NULL, PRIMARY KEY (course, model, reviewer))""",
        f"""tag_proposals (
            {_IN_COURSE}, question TEXT NOT NULL, concept TEXT NOT NULL REFERENCES concepts ON DELETE CASCADE,
            model TEXT NOT NULL, confidence REAL NOT NULL, reason TEXT NOT NULL,
            PRIMARY KEY (course, question, concept))""",
        f"""concept_levels (
            key TEXT PRIMARY KEY REFERENCES concepts ON DELETE CASCADE, {_IN_COURSE}, proposed INTEGER,
            model {_TEXT}, confidence REAL, reason {_TEXT}, chosen INTEGER, reviewer {_TEXT}, decided {_TEXT})""",
        f"replies ({_IN_COURSE}, request TEXT NOT NULL, reply TEXT NOT NULL, PRIMARY KEY (course, request))",
        f"""runs (
            {_KEYED}, report TEXT NOT NULL, origin TEXT NOT NULL, abilities TEXT NOT NULL,
            data_version TEXT, graph_version TEXT, proposals_version TEXT, concept_names TEXT NOT NULL,
            seen_students TEXT NOT NULL, created TEXT NOT NULL)""",
        f"""results (
            {_IN_COURSE}, run TEXT NOT NULL REFERENCES runs ON DELETE CASCADE, analysis TEXT NOT NULL,
            name TEXT NOT NULL, data_version TEXT NOT NULL, content BLOB NOT NULL,
            PRIMARY KEY (run, analysis, name))""",
        f"""cases (
            {_KEYED}, student TEXT NOT NULL REFERENCES students ON DELETE CASCADE,
            run TEXT NOT NULL REFERENCES runs ON DELETE CASCADE, view TEXT NOT NULL, note TEXT NOT NULL,
            created TEXT NOT NULL)""",
        f"studies ({_KEYED}, description TEXT NOT NULL, created TEXT NOT NULL)",
        f"""study_results (
            {_IN_COURSE}, study TEXT NOT NULL REFERENCES studies ON DELETE CASCADE, name TEXT NOT NULL,
            content BLOB NOT NULL, PRIMARY KEY (study, name))""",
        f"""jobs (
            {_KEYED}, kind TEXT NOT NULL, arguments TEXT NOT NULL, status TEXT NOT NULL, pid INTEGER NOT NULL,
            done REAL NOT NULL DEFAULT 0, activity TEXT NOT NULL DEFAULT 'Starting',
            curve TEXT NOT NULL DEFAULT '[]', outcome {_TEXT}, started TEXT NOT NULL, updated TEXT NOT NULL)""",
    ):
        db.execute(f"CREATE TABLE {table}")


@migrations()
def m002_roles_and_regrades(db: Database) -> None:
    for statement in (
        """CREATE TABLE grants (
            email TEXT NOT NULL, role TEXT NOT NULL, course TEXT REFERENCES courses ON DELETE CASCADE,
            class TEXT, started_course INTEGER NOT NULL DEFAULT 0, granted_by TEXT NOT NULL,
            created TEXT NOT NULL)""",
        "CREATE UNIQUE INDEX one_grant ON grants (email, role, ifnull(course, ''), quote(class))",
        "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
        f"ALTER TABLE cases ADD COLUMN author {_TEXT}",
        "ALTER TABLE runs ADD COLUMN by_researcher INTEGER NOT NULL DEFAULT 0",
        # How many stored answers an import changed. For an earlier one that overlaps others, it is not known.
        "ALTER TABLE imports ADD COLUMN regrades INTEGER",
        "UPDATE imports SET regrades = 0 WHERE NOT overlaps",
    ):
        db.execute(statement)


@migrations()
def m003_authors_and_checksums(db: Database) -> None:
    for statement in (
        f"ALTER TABLE studies ADD COLUMN author {_TEXT}",
        f"ALTER TABLE jobs ADD COLUMN author {_TEXT}",
        # The SHA-256 of its file. An earlier import has none.
        f"ALTER TABLE imports ADD COLUMN checksum {_TEXT}",
        # The version of the course's data that already had all of its answers, if there was one.
        f"ALTER TABLE imports ADD COLUMN adds_nothing_to {_TEXT}",
        # The keys of the merges of students that put some of its answers under another id.
        f"ALTER TABLE imports ADD COLUMN rests_on_merges {_TEXT}",
        # They lack a table that pages now read. The first page that needs one has it worked out again.
        "DELETE FROM results WHERE analysis = 'load_estimate'",
    ):
        db.execute(statement)


@migrations()
def m004_time_zones_and_reteaching(db: Database) -> None:
    for statement in (
        # Without a class, it is for all. It has a day, or follows a named quiz or a file that is one.
        f"""CREATE TABLE reteaching (
            {_KEYED}, concept TEXT NOT NULL REFERENCES concepts ON DELETE CASCADE, class TEXT, day TEXT,
            after_quiz {_TEXT}, after_import TEXT REFERENCES imports ON DELETE CASCADE, author {_TEXT},
            created TEXT NOT NULL)""",
        # `questions` are their ids, in the quiz's order.
        f"""CREATE TABLE practice_quizzes (
            {_KEYED}, code TEXT NOT NULL, questions TEXT NOT NULL, created TEXT NOT NULL, UNIQUE (course, code))""",
        f"""CREATE TABLE practice_students (
            {_IN_COURSE}, quiz TEXT NOT NULL REFERENCES practice_quizzes ON DELETE CASCADE,
            student TEXT NOT NULL REFERENCES students ON DELETE CASCADE, PRIMARY KEY (student, quiz))""",
        # These three name their question by its id, so that they hold again when an undone file comes back.
        f"""CREATE TABLE key_changes (
            {_KEYED}, question TEXT NOT NULL, option TEXT NOT NULL, keeps_old INTEGER NOT NULL, old TEXT NOT NULL,
            file_key TEXT NOT NULL, gained INTEGER, lost INTEGER, author {_TEXT}, created TEXT NOT NULL,
            undone_by TEXT, undone TEXT)""",
        f"""CREATE TABLE corrections (
            {_KEYED}, student TEXT NOT NULL REFERENCES students ON DELETE CASCADE, question TEXT NOT NULL,
            assessment TEXT NOT NULL, time TEXT NOT NULL, occurrence INTEGER NOT NULL, in_file REAL NOT NULL,
            was REAL NOT NULL, credit REAL NOT NULL, out_of REAL NOT NULL, author {_TEXT}, created TEXT NOT NULL,
            undone_by TEXT, undone TEXT)""",
        f"""CREATE TABLE misconceptions (
            {_IN_COURSE}, question TEXT NOT NULL, option TEXT NOT NULL, name TEXT NOT NULL, author {_TEXT},
            PRIMARY KEY (course, question, option))""",
        "ALTER TABLE courses ADD COLUMN zone TEXT NOT NULL DEFAULT 'UTC'",
        f"ALTER TABLE courses ADD COLUMN chosen_zone {_TEXT}",
        f"ALTER TABLE courses ADD COLUMN browser_zone {_TEXT}",
        f"ALTER TABLE courses ADD COLUMN teaching_version {_TEXT}",
        # Whether its times had a zone, which is not known of an earlier import, and their offsets from UTC.
        "ALTER TABLE imports ADD COLUMN zoned INTEGER",
        "ALTER TABLE imports ADD COLUMN offsets TEXT NOT NULL DEFAULT '{}'",
        # The ids of the xAPI statements that it voids.
        f"ALTER TABLE imports ADD COLUMN voids {_TEXT}",
        # What was corrected in the layout of its sheet, as JSON.
        f"ALTER TABLE imports ADD COLUMN layout {_TEXT}",
        # Whether it is an owner's ruling on a dispute, not a vote.
        "ALTER TABLE decisions ADD COLUMN ruling INTEGER NOT NULL DEFAULT 0",
        # So that the name of a merged concept can be used again.
        "UPDATE concepts SET concept = concept || key WHERE merged_into != ''",
        # What a roster's other columns call the student, joined as a question's concepts are.
        f"ALTER TABLE students ADD COLUMN other_ids {_TEXT}",
        f"ALTER TABLE questions ADD COLUMN options {_TEXT}",
        f"ALTER TABLE questions ADD COLUMN answer_key {_TEXT}",
        # Suggested tags whose concept is only a name, since the course does not have it yet.
        f"""CREATE TABLE named_tag_proposals (
            {_IN_COURSE}, question TEXT NOT NULL, concept TEXT NOT NULL, model TEXT NOT NULL,
            confidence REAL NOT NULL, reason TEXT NOT NULL, PRIMARY KEY (course, question, concept))""",
        # What the course that this one was started from showed of a question.
        f"""CREATE TABLE difficulty (
            {_IN_COURSE}, question TEXT NOT NULL, easiness REAL NOT NULL, doubt REAL NOT NULL,
            discrimination REAL NOT NULL, PRIMARY KEY (course, question))""",
        "ALTER TABLE runs ADD COLUMN teaching_version TEXT",
        "ALTER TABLE runs ADD COLUMN replacement_begun INTEGER NOT NULL DEFAULT 0",
    ):
        db.execute(statement)


@migrations()
def m005_names_and_erasures(db: Database) -> None:
    for statement in (
        f"ALTER TABLE runs ADD COLUMN name {_TEXT}",
        f"ALTER TABLE runs ADD COLUMN author {_TEXT}",
        # Those that are not its model's defaults, as JSON. An earlier run has none stored.
        "ALTER TABLE runs ADD COLUMN chosen_settings TEXT",
        f"ALTER TABLE studies ADD COLUMN name {_TEXT}",
        # Found cases are sought again, now with the edge that each rests on. Saved cases have their own table.
        "DELETE FROM results WHERE analysis = 'cases'",
        # The maps have new tables, and a loaded run's analyses took its training students to be held out.
        "DELETE FROM results WHERE analysis IN ('load_preview', 'load_map')",
        """DELETE FROM results WHERE analysis IN ('gates', 'load_estimate')
            AND run IN (SELECT key FROM runs WHERE origin = 'loaded')""",
        # They may quote the data, and pages now report them to roles that see no names.
        "UPDATE jobs SET outcome = 'That was in an earlier release. Start it again.' WHERE status = 'failed'",
        # A digest of each deleted student's random key. It outlasts the course, which a restore can bring back.
        "CREATE TABLE erasures (digest TEXT PRIMARY KEY)",
        # A student whose row an undo or a restore took away, by digests of their id, name and former key.
        f"""CREATE TABLE former_students (
            {_IN_COURSE}, id_digest TEXT NOT NULL, name_digest TEXT NOT NULL, key_digest TEXT PRIMARY KEY)""",
        # The provider's account that an address's roles are tied to. `since` is in seconds from 1970.
        """CREATE TABLE people (
            email TEXT PRIMARY KEY, issuer TEXT NOT NULL, subject TEXT NOT NULL, since REAL NOT NULL,
            may_rebind INTEGER NOT NULL DEFAULT 0, UNIQUE (issuer, subject))""",
        "CREATE TABLE address_changes (key TEXT PRIMARY KEY, old TEXT NOT NULL, new TEXT NOT NULL)",
    ):
        db.execute(statement)
